-- A quota counts the units spent in a calendar period. The caller knows the
-- calendar and passes the starts of six periods; the store's clock picks one.

local capacity = ...
local starts = { select(2, ...) }

-- period returns the start and end of the period that holds t. Beyond the known
-- ones the nearest repeats, which is exact for minutes and hours.
local function period(t)
  local i = 1
  while i < 5 and t >= starts[i + 1] do
    i = i + 1
  end
  local length = starts[i + 1] - starts[i]
  local start = starts[i] + floor((t - starts[i]) / length) * length
  return start, start + length
end

local start, finish = period(now)

-- read returns the units spent, the time of the last, when the count started, the
-- key's expiry, the period's end, and whether the key needs writing even if nothing is spent.
local function read(k)
  if not values[k] then
    return 0, now, now, 0, finish
  end
  local spent, time, started, expiry = unpack_at(RECORD, values[k])
  if time < start then
    return 0, now, now, expiry, finish
  elseif time < finish then
    return spent, now, started, expiry, finish, finish >= expiry * 1e6 -- the period was lengthened
  end
  -- The clock stepped back. Just over a boundary, the later period stays open, so
  -- that it is not granted twice. From further ahead, the count moves here.
  local later_start, later_finish = period(time)
  if later_start == finish then
    return spent, time, started, expiry, later_finish
  end
  return spent, now, started, expiry, finish, true
end

local function try(k, cost)
  local spent, time, started, expiry, ends, stale = read(k)
  spent = spent + cost
  local until_full = spent > 0 and ends - now or 0
  if cost == 0 and not stale then
    return 0, capacity - spent, until_full
  end
  return spent > capacity and until_full or 0, capacity - spent, until_full, 0, started,
    record(spent, time, started, expiry, ends)
end

local function give(k, cost, stamp)
  local spent, time, started, expiry, ends = read(k)
  if spent > 0 and started == stamp then
    put(k, record(math.max(0, spent - cost), time, started, expiry, ends))
  end
end

-- add counts units that were spent elsewhere at the given time, fit or not. A
-- negative cost takes back units that were added.
local function add(k, cost, time)
  cost = math.max(cost, -read(k))
  if time >= start and cost ~= 0 then
    put(k, select(6, try(k, cost)))
  end
end

return { try = try, take = put, give = give, clear = delete, add = add }
