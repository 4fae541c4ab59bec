-- Part of quota.lua: what is done to a count apart from admitting a request.

local GRANT = '<dd' -- an idempotency key's units, and a number that stands for its limit

local function change(row, units)
  row.used = math.max(0, row.used + units)
  row.excused = math.min(row.excused, row.used)
  return row
end

-- correct changes the count that has the stamp, or whose period holds it, and reports
-- whether there is one. It leaves the calendar alone: the limit may be a former plan's.
local function correct(k, units, stamp, by_period)
  local c = stored(k)
  if not c then
    return false
  elseif c.plain and (metered == 1 or by_period) then
    c = current(k)
  elseif c.plain and c.to <= now then
    return false
  end
  local function matches(row)
    return (row.kind == kind or row.kind == 0) and
      (row.stamp == stamp or (by_period or row.kept == 1) and row.from <= stamp and stamp < row.to)
  end
  if matches(c) then
    write(k, change(c, units))
    return true
  elseif c.leaving[1] then
    write(k, c)
  end
  local row, at = find_row(k, matches)
  if row then
    replace_row(k, c, at, change(row, units))
  end
  return row ~= nil
end

local function give_back(k, units, stamp)
  correct(k, -units, stamp, false)
end

-- add counts units that were spent at the given time, fit or not. Below 0 it takes such units back.
local function add(k, units, time)
  if correct(k, units, time, true) then
    return
  end
  local c = current(k)
  if time >= start and (units > 0 or c.used > 0) then
    write(k, change(c, units))
  elseif time < start and c.kept == 1 and units > 0 then
    write(k, c)
    add_row(k, c, change(new_count(time, 1), units))
  end
end

-- reset makes the allowance whole. Usage that is kept stays as it is.
local function reset(k)
  if not values[k] then
    return
  end
  local c = current(k)
  if c.kept == 1 then
    c.excused = c.used
    return write(k, c)
  elseif #values[k] > RECORD_SIZE then
    opened[history_key(k)] = { save = save_history, text = '', expiry = 0 }
  end
  attached[k] = nil
  delete(k)
end

-- grant adds to the current period's allowance, unless key g says that this was done. It returns a verdict.
local function grant(k, g, units, limit_id)
  local c, receipt = current(k), pack(GRANT, units, limit_id)
  if g > 0 and values[g] then
    attached[k] = pack_count(c)
    return values[g] == receipt and VERDICT_REPEATED or VERDICT_REFUSES
  end
  c.granted = c.granted + units
  write(k, c)
  if g > 0 then
    put(g, receipt, c.expiry)
  end
  return VERDICT_FITS
end

-- history_of attaches all the rows. A limit without a kind is one whose calendar is not known.
local function history_of(k)
  local c, text = kind > 0 and current(k) or stored(k), open_history(k).text
  if c and c.resumed then
    text = string.sub(text, 1, c.resumed - 1) .. string.sub(text, c.resumed + ROW_SIZE)
  end
  for _, row in ipairs(c and c.leaving or {}) do
    text = text .. pack_row(row)
  end
  attached[history_key(k)] = c and text .. pack_row(c) or text
end
