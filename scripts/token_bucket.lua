-- A token bucket, kept as its level: how much has been spent and not yet refilled.
-- The level is a whole number of ticks, so no rounding builds up. A token is
-- `unit` ticks, and `gain` ticks refill each microsecond. A new bucket starts
-- `shortfall` tokens short.

local capacity, unit, gain, max_wait, shortfall = ...
local size = capacity * unit

-- A full bucket is better than a new one that starts short, so it is kept an hour.
-- If its client was told to wait for longer, the Unix second until which it is kept follows the record.
local keep_full = shortfall > 0 and 3600e6 or 0

-- read returns the level, when the count started, the expiry, and whether the key needs writing
-- even if nothing is spent.
local function read(k)
  local value = values[k]
  if not value then
    return shortfall * unit, now, 0, shortfall > 0
  end
  local spent, time, started, expiry = unpack_at(RECORD, value)
  local level = floor(spent * unit + 0.5)
  if time > now then -- the clock stepped back: go on from here
    return level, started, expiry, true
  end
  level = level - (now - time) * gain
  if level > 0 then
    return level, started, expiry, now + level / gain >= expiry * 1e6 -- the rate was lowered
  elseif -level < keep_full * gain or #value > RECORD_SIZE and now < unpack_at('<I4', value, RECORD_SIZE + 1) * 1e6 then
    return 0, now, expiry, false
  end
  return shortfall * unit, now, expiry, shortfall > 0
end

local function try(k, cost)
  local level, started, expiry, stale = read(k)
  level = level + cost * unit
  local until_full, left = level / gain, (size - level) / unit
  if cost == 0 and not stale then
    return 0, left, until_full
  end
  local delay = (level - size) / gain
  return delay - max_wait, left, until_full, delay, started,
    record(level / unit, now, started, expiry, now + until_full + keep_full)
end

local function give(k, cost, stamp)
  local level, started, expiry = read(k)
  if values[k] and level > 0 and started == stamp then
    level = math.max(0, level - cost * unit)
    put(k, record(level / unit, now, started, expiry, now + level / gain + keep_full))
  end
end

local function keep(k, wait)
  local value, second = values[k], floor((now + wait + keep_full) / 1e6)
  if value and (#value == RECORD_SIZE or unpack_at('<I4', value, RECORD_SIZE + 1) < second) then
    local spent, time, started, expiry = unpack_at(RECORD, value)
    value, expiry = record(spent, time, started, expiry, second * 1e6)
    put(k, value .. pack('<I4', second), expiry)
  end
end

return { try = try, take = put, give = give, clear = delete, keep = keep }
