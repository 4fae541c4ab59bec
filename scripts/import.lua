-- Adds one key of a state file to Redis. It may be run any number of times: a quota's
-- receipt holds the rows that have been added, and only what a row has gained since counts.
--
-- KEYS: the key or, for a quota and its history, the quota, the history and the receipt.
-- ARGV: the key's kind, its value, and the Unix second at which it expires.
-- It returns the units that it added.

local redis_call, pack, unpack_at, floor = redis.call, struct.pack, struct.unpack, math.floor
local kind, value, expiry = ARGV[1], ARGV[2], tonumber(ARGV[3])
local second = tonumber(redis_call('TIME')[1])
local now = second * 1e6

--include rows

local function get(key)
  return redis_call('MGET', key)[1]
end

local function set(key, text, expires)
  redis_call('SET', key, text, 'EX', string.format('%d', math.max(1, expires - second)))
end

if kind == 'grant' then
  if not get(KEYS[1]) then
    set(KEYS[1], value, expiry)
  end
  return 0
end

if kind == 'index' then -- accounts.lua describes it
  local page = get(KEYS[1]) or value
  local page_expiry, prune_at = unpack_at('<I4I4', page)
  local lines, known = { string.sub(page, 9) }, {}
  for name in string.gmatch(lines[1], '\n(%S+) ') do
    known[name] = true
  end
  for line, name in string.gmatch(string.sub(value, 9), '(\n(%S+) %d+)') do
    lines[#lines + 1] = not known[name] and line or nil
  end
  expiry = math.max(expiry, page_expiry)
  set(KEYS[1], pack('<I4I4', expiry, prune_at) .. table.concat(lines), expiry)
  return 0
end

local function against_size(row)
  return math.max(0, row.used - row.granted - row.excused)
end

-- read_count returns a quota's value as a row, with the record's time and expiry. A record
-- alone is `plain`, and has no kind.
local function read_count(text)
  local spent, time, started, expires = unpack_at(RECORD_FORMAT, text)
  local count
  if #text == RECORD_SIZE then
    count = { stamp = started, used = spent, granted = 0, excused = 0, size = 0, kind = 0, kept = 0, plain = true }
    count.from, count.to = started, (expires - EXPIRY_SLACK) * 1e6
  else
    count = unpack_row(text, RECORD_SIZE + 1)
    count.used = math.max(0, count.used + spent - against_size(count))
  end
  count.time, count.expiry = time, expires
  return count
end

local function read_rows(text)
  local rows = {}
  for at = 1, #(text or ''), ROW_SIZE do
    rows[#rows + 1] = unpack_row(text, at)
  end
  return rows
end

local function write_rows(key, rows)
  table.sort(rows, function(a, b) return a.to < b.to end)
  for i, row in ipairs(rows) do
    rows[i] = pack_row(row)
  end
  set(key, table.concat(rows), expiry)
end

local function find(rows, test)
  for _, row in ipairs(rows) do
    if test(row) then
      return row
    end
  end
end

local stored = get(KEYS[1])
local count, history, receipts = stored and read_count(stored), read_rows(get(KEYS[2])), read_rows(get(KEYS[3]))
local added, changed = 0, false

-- place returns the row in Redis for the period of a row of the file, and makes it if need be.
local function place(row)
  local function same_period(other)
    return other.to == row.to and (other.kind == row.kind or other.kind == 0 or row.kind == 0)
  end
  local found = count and same_period(count) and count or find(history, same_period)
  if found then
    return found
  end
  local empty = read_rows(pack_row(row))[1]
  empty.used, empty.granted, empty.excused, empty.time, empty.plain = 0, 0, 0, row.time, row.plain
  if kind == 'quota' and (not count or count.to <= now and count.to < row.to) then
    history[#history + 1] = count and count.kept == 1 and count or nil
    count = empty
  else
    history[#history + 1] = empty
  end
  return empty
end

for _, row in ipairs(kind == 'quota' and { read_count(value) } or read_rows(value)) do
  local receipt = find(receipts, function(r) return r.stamp == row.stamp and r.to == row.to end)
  local before = receipt or { used = 0, granted = 0, excused = 0 }
  local differs = row.used ~= before.used or row.granted ~= before.granted or row.excused ~= before.excused
  if differs and (row.kept == 1 or row.to > now) then
    local target = place(row)
    added, changed = added + math.max(0, row.used - before.used), true
    if target.kind == 0 and not row.plain then
      target.from, target.kind, target.size, target.plain = row.from, row.kind, row.size, false
    end
    target.kept = math.max(target.kept, row.kept)
    for _, field in ipairs { 'used', 'granted', 'excused' } do
      target[field] = target[field] + row[field] - before[field]
      before[field] = row[field]
    end
    target.used = math.max(0, target.used)
    receipts[#receipts + 1] = not receipt and row or nil
  end
end

if changed then
  expiry = math.max(expiry, count and count.expiry or 0)
  write_rows(KEYS[3], receipts)
  if history[1] then
    write_rows(KEYS[2], history)
  end
  if count and count.plain then
    local expires = count.to / 1e6 + EXPIRY_SLACK
    set(KEYS[1], pack(RECORD_FORMAT, count.used, count.time, count.stamp, expires), expires)
  elseif count then
    set(KEYS[1], pack(RECORD_FORMAT, against_size(count), count.time, count.stamp, expiry) .. pack_row(count), expiry)
  end
end
return added
