-- Part of quota.lua: a quota's count when its period or calendar changes, when
-- units come late, and when it has grants. A count is a row with these fields more:
--
--   time, expiry  as in the record
--   plain         it is stored as a record alone
--   moved         it differs from what is stored, even if nothing is spent
--   leaving       the rows that go to the history when it is written
--   resumed       the position in the history that it came from

local SPARE_MICROS = 30 * 86400e6 -- lets most periods keep the key's expiry

-- new_count returns an empty count for the period that holds t.
local function new_count(t, kept, expiry)
  local from, to = period(t)
  return {
    stamp = t, used = 0, granted = 0, excused = 0, size = capacity, from = from, to = to, kind = kind,
    kept = kept, time = t, expiry = expiry, leaving = {},
  }
end

-- The record holds the units that count against the size, which is all that a
-- reader of the record alone needs. What such a reader spends shows as a difference.
local function against_size(c)
  return math.max(0, c.used - c.granted - c.excused)
end

-- stored returns the count in key k, or nil.
local function stored(k)
  local value = values[k]
  if not value then
    return nil
  end
  local spent, time, started, expiry = unpack_at(RECORD, value)
  local c = new_count(started, metered, expiry)
  c.used = spent
  if #value == RECORD_SIZE then
    c.from, c.to, c.kind, c.plain = started, (expiry - EXPIRY_SLACK) * 1e6, 0, true
  else
    local row = unpack_row(value, RECORD_SIZE + 1)
    row.kept = math.max(row.kept, metered)
    if started == row.stamp or started < row.to then
      c, row.expiry, row.leaving = row, expiry, {}
      c.used = math.max(0, c.used + spent - (started == c.stamp and against_size(c) or 0))
    else -- the record has gone on to a later period without its row
      c.kept, c.leaving[1] = row.kept, row
    end
  end
  c.time = time
  return c
end

-- replace makes another count the current one, and sets c aside.
local function replace(c, other)
  other.kept, other.expiry, other.leaving, other.moved = c.kept, c.expiry, c.leaving, c.to > now
  other.leaving[#other.leaving + 1] = c
  return other
end

-- carry makes c the count of the current period. Its start never moves back over another period.
local function carry(c)
  if c.stamp >= start and (c.kind == 0 or c.from < start) then
    c.from = start
  end
  c.moved = c.moved or c.to ~= finish
  c.to, c.kind, c.size, c.time = finish, kind, capacity, now
  return c
end

-- The clock stepped back. Just over a boundary, the later period stays open, so
-- that it is not granted twice. From further ahead, the count moves here.
local function after_step_back(c)
  local from, to = period(c.time)
  if from == finish then
    c.from, c.to, c.kind, c.size = from, to, kind, capacity
    return c
  end
  c.from = start
  return carry(c)
end

-- A record alone does not tell its period's kind, only its end and when it was first used.
local function from_record(c)
  if c.to <= now then
    c.from, c.kind = math.min(c.from, (period(c.time))), kind
    local following = replace(c, new_count(now))
    following.plain = true
    return following
  elseif c.stamp < start and c.to - c.stamp > 1.1 * (finish - start) then -- of a longer period
    return replace(c, new_count(now))
  elseif c.to > finish and c.kept == 0 then -- perhaps of a longer one
    c.leaving[1] = unpack_row(pack_row(c), 1)
  end
  c.plain = c.stamp >= start and not c.leaving[1]
  return carry(c)
end

-- Each kind of period has a count of its own, so a plan can change and change back.
local function from_other_kind(k, c)
  local row, at = find_row(k, function(r)
    return r.to > now and (r.kind == kind or r.kind == 0 and r.to == finish)
  end)
  if row then
    row.resumed = at
    return carry(replace(c, row))
  end
  local following = new_count(now)
  if c.kind < kind and c.to > now then
    following.excused = -against_size(c)
  end
  return replace(c, following)
end

-- current returns the count of the current period. It changes nothing in the store.
local function current(k)
  local c = stored(k)
  if not c then
    c = new_count(now, metered, 0)
    c.plain = true
    return c
  elseif c.time >= finish then
    return after_step_back(c)
  elseif c.kind == 0 then
    return from_record(c)
  elseif c.kind ~= kind then
    return from_other_kind(k, c)
  elseif c.to > now then
    return carry(c)
  end
  local following = new_count(now)
  following.from = math.max(start, c.to)
  return replace(c, following)
end

local function pack_count(c)
  return pack(RECORD, against_size(c), c.time, c.stamp, c.expiry) .. pack_row(c)
end

local function write(k, c)
  if c.plain and c.kept == 0 then
    return put(k, record(c.used, c.time, c.stamp, 0, c.to))
  end
  local ends, renewed = c.to + c.kept * KEPT_MICROS, nil
  if ends >= c.expiry * 1e6 or #(values[k] or '') <= RECORD_SIZE then
    renewed = math.max(c.expiry, expiry_after(ends + c.kept * SPARE_MICROS))
    c.expiry = renewed
    local history = values[k] and open_history(k)
    if history and history.text ~= '' then
      history.expiry = renewed
    end
  end
  if c.resumed then
    replace_row(k, c, c.resumed)
  end
  for _, row in ipairs(c.leaving) do
    add_row(k, c, row)
  end
  c.leaving, c.resumed, attached[k] = {}, nil, pack_count(c)
  put(k, attached[k], renewed)
end

local function try_count(k, cost)
  local c = current(k)
  attached[k] = (c.kept == 1 or not c.plain) and pack_count(c) or nil
  c.used = c.used + cost
  local left = capacity + c.granted + c.excused - c.used
  local until_full = c.used > c.excused and c.to - now or 0
  if cost == 0 then
    return 0, left, until_full, 0, c.stamp, c.moved and c, true
  end
  return left < 0 and until_full or 0, left, until_full, 0, c.stamp, c, true
end

--include corrections

return { try = try_count, write = write, give = give_back, add = add, clear = reset, grant = grant, history = history_of }
