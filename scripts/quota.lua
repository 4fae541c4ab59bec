-- A quota counts the units spent in a calendar period. The caller knows the
-- calendar and passes the starts of six periods; the store's clock picks one.
-- `kind` grows with the period's length, and `metered` is 1 if usage is to be kept.
--
-- A quota's value is a record. A row follows it if usage is kept, or if the
-- calendar has changed. This file spends within one period; counts.lua does the rest.

local capacity, s1, s2, s3, s4, s5, s6, kind, metered = ...
local starts = { s1, s2, s3, s4, s5, s6 }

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

local made_counts
local function counts()
  made_counts = made_counts or (function()
    --include rows
    --include counts
  end)()
  return made_counts
end

local function try(k, cost)
  local value, spent, time, started, expiry = values[k], 0, now, now, 0
  local renewed
  if value and #value > RECORD_SIZE then
    local stamp, used, granted, excused, size, from, to, row_kind, kept
    spent, time, started, expiry, stamp, used, granted, excused, size, from, to, row_kind, kept = unpack_at(QUOTA_FORMAT, value)
    if to * 1e6 ~= finish or row_kind ~= kind or size ~= capacity or kept < metered or time > now or
        started ~= stamp or spent ~= used or granted ~= 0 or excused ~= 0 then
      return counts().try(k, cost)
    end
    attached[k], spent = value, spent + cost
    value = pack(QUOTA_FORMAT, spent, now, stamp, expiry, stamp, spent, 0, 0, size, from, to, kind, kept)
  else
    if value then
      spent, time, started, expiry = unpack_at(RECORD, value)
    end
    if metered == 1 or value and (started < start or time > now or expiry ~= expiry_after(finish)) then
      return counts().try(k, cost)
    end
    spent = spent + cost
    value, renewed = record(spent, now, started, expiry, finish)
  end
  local until_full = spent > 0 and finish - now or 0
  if cost == 0 then
    return 0, capacity - spent, until_full
  end
  return spent > capacity and until_full or 0, capacity - spent, until_full, 0, started, value, renewed
end

-- take gets a value and its new expiry or, from counts.lua, a count and true.
local function take(k, value, expiry)
  if expiry == true then
    return counts().write(k, value)
  elseif attached[k] then
    attached[k] = value
  end
  put(k, value, expiry)
end

local function give(k, cost, stamp)
  counts().give(k, cost, stamp)
end

local function clear(k)
  counts().clear(k)
end

return { try = try, take = take, give = give, clear = clear, counts = counts, metered = metered == 1 }
