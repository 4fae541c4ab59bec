-- A sliding window keeps a log of admissions in one string: a header, then
-- entries 0 to n of (time, units admitted so far). Both grow along the log, so
-- what is in the window, and when enough of it leaves, are found by search
-- whatever the cost. Entries before `head` have left the window; entry 0 only
-- holds the sum to count from. The log's times are the clock's plus `skew`,
-- which grows when the clock steps back.

local capacity, span = ...
local HEADER, HEADER_SIZE = '<I4I4I4d', 20 -- n, head, expiry, skew
local ENTRY, ENTRY_SIZE, PAGE = '<dd', 16, 32
local STEP = 512 -- about the most entries that a refund rewrites in one op

local function offset(i)
  return HEADER_SIZE + i * ENTRY_SIZE
end

local function bytes(key, from, to)
  return redis_call('GETRANGE', key, format('%d', from), format('%d', to - 1))
end

-- entry returns an entry's time and sum. A log's working copy has the entries from
-- `stored` on in its tail, and reads the others from the store a page at a time,
-- unless they are patched.
local function entry(log, i)
  if i >= log.stored then
    return unpack_at(ENTRY, log.tail[i - log.stored + 1])
  elseif log.patched and log.patched[-i] then
    return unpack_at(ENTRY, log.patched[-i])
  elseif i < PAGE then
    return unpack_at(ENTRY, log.front, offset(i) + 1)
  end
  local first = floor(i / PAGE) * PAGE
  -- The key is negative, or gopher-lua would fill an array up to it.
  log[-first] = log[-first] or bytes(log.key, offset(first), offset(first + PAGE))
  return unpack_at(ENTRY, log[-first], (i - first) * ENTRY_SIZE + 1)
end

-- search returns the first entry from low on whose time, or sum, is above bound,
-- or n + 1. It doubles its step first, since the answer is usually near.
local function search(log, low, bound, by_sum)
  local high, step = log.n + 1, 1
  while low < high do
    local i = math.min(low + step - 1, floor((low + high) / 2))
    local time, sum = entry(log, i)
    if (by_sum and sum or time) > bound then
      high = i
    else
      low, step = i + 1, step * 2
    end
  end
  return low
end

-- cut drops the entries after n, and notes that the log needs writing.
local function cut(log, n)
  log.n, log.span = n, span
  if n + 1 < log.stored then
    log.stored = n + 1
  end
end

local function append(log, time, sum)
  log.n = log.n + 1
  log.tail[log.n - log.stored + 1] = pack(ENTRY, time, sum)
end

local function save(k)
  local log = opened[k]
  if not log.span then -- only cut sets it
    return
  elseif log.head > log.n then
    return redis_call('DEL', log.key)
  end
  if log.patches then
    for _, patch in ipairs(log.patches) do
      redis_call('SETRANGE', log.key, patch[1], patch[2])
    end
  end
  local base = log.head - 1
  local from = math.max(log.stored, base)
  local tail = table.concat(log.tail, '', from - log.stored + 1, log.n - log.stored + 1)
  local ends, expiry = math.max(now, entry(log, log.n) - log.skew + log.span), log.expiry
  if ends >= expiry * 1e6 then
    expiry = expiry_after(ends)
  end
  -- A log that is new, or half expired, is written afresh. Copying costs far less than rewriting.
  if log.stored == 0 or base * 2 >= log.n and (from - base <= PAGE or work_left > 0) then
    work_left = work_left - (from - base) / PAGE
    local kept = from > base and bytes(log.key, offset(base), offset(from)) or ''
    return redis_call('SET', log.key, pack(HEADER, log.n - base, 1, expiry, log.skew) .. kept .. tail, 'EX', ttl(expiry))
  end
  redis_call('SETRANGE', log.key, format('%d', offset(from)), tail)
  redis_call('SETRANGE', log.key, '0', pack(HEADER, log.n, log.head, expiry, log.skew))
  if expiry ~= log.expiry then
    redis_call('EXPIRE', log.key, ttl(expiry))
  end
end

-- load makes a working copy from the start of the key's value.
local function load(k, front)
  local log = { key = KEYS[k], save = save, front = front, n = 0, head = 1, expiry = 0, skew = 0, stored = 0, tail = {} }
  if front == '' then
    log.tail[1] = pack(ENTRY, 0, 0)
  else
    log.n, log.head, log.expiry, log.skew = unpack_at(HEADER, front)
    log.stored = log.n + 1
    local last = entry(log, log.n)
    if last > now + log.skew then
      log.skew = last - now
      cut(log, log.n)
    elseif last - log.skew + span >= log.expiry * 1e6 then -- the span was lengthened
      cut(log, log.n)
    end
  end
  opened[k] = log
  return log
end

local function open(k)
  return opened[k] or load(k, bytes(KEYS[k], 0, offset(PAGE)))
end

local function try(k, cost)
  local log = open(k)
  local t = now + log.skew
  local first = search(log, log.head, t - span)
  local _, before = entry(log, first - 1)
  local last, total = entry(log, log.n)
  local left = capacity - (total - before) - cost
  if cost == 0 then
    return 0, left, total > before and last + span - t or 0
  end
  local wait = left < 0 and entry(log, search(log, first, before - left - 1, true)) + span - t or 0
  return wait, left, span, 0, t, first, cost
end

local function take(k, first, cost)
  local log = opened[k]
  local t, last, total = now + log.skew, entry(log, log.n)
  cut(log, (last < t or log.n < first) and log.n or log.n - 1) -- one moment has one entry
  append(log, t, total + cost)
  log.head = first
end

-- without returns entries i to last, packed, with the units taken out of their sums. It
-- leaves out the first so many entries that hold nothing.
local function without(log, i, last, units, droppable)
  local entries, _, before = {}, entry(log, i - 1)
  for j = i, last do
    local time, sum = entry(log, j)
    sum = sum - units
    if sum > before or droppable <= 0 then
      entries[#entries + 1], before = pack(ENTRY, time, sum), sum
    else
      droppable = droppable - 1
    end
  end
  work_left = work_left - (last - i + 1)
  return entries
end

-- move_units moves units from entry i to entry last, and returns that entry's time.
-- Emptied entries move along with them, as copies of that entry.
local function move_units(log, i, last, units)
  local time, sum = entry(log, last)
  local first_copy = search(log, i, time - 1)
  local entries = without(log, i, first_copy - 1, units, STEP / 2 - (last - first_copy))
  log.patched, log.patches = log.patched or {}, log.patches or {}
  for j = i, last do
    entries[j - i + 1] = entries[j - i + 1] or pack(ENTRY, time, sum)
    log.patched[-j] = entries[j - i + 1]
  end
  log.patches[#log.patches + 1] = { format('%d', offset(i)), table.concat(entries) }
  cut(log, log.n)
  return time
end

-- give takes the units out of their entry and of the sums after it. Far from the log's
-- end it only moves them a step nearer, which leaves a log that admits no more than
-- it should. Steps end at multiples of STEP, so that the caller can join refunds that meet.
local function give(k, cost, stamp)
  local log = open(k)
  local i = search(log, log.head, stamp - 1)
  if i > log.n or entry(log, i) ~= stamp then
    return
  elseif work_left <= 0 then
    return cost, stamp
  end
  cost = math.min(cost, select(2, entry(log, i)) - select(2, entry(log, i - 1)))
  local last = math.ceil(search(log, i, stamp) / STEP) * STEP
  if cost > 0 and log.n - i > STEP and last < log.stored - 1 then
    return cost, move_units(log, i, last, cost)
  elseif cost > 0 then
    local entries = without(log, i, log.n, cost, log.n)
    cut(log, i - 1)
    for _, packed in ipairs(entries) do
      append(log, unpack_at(ENTRY, packed))
    end
  end
end

local function clear(k)
  cut(load(k, ''), 0)
end

return { try = try, take = take, give = give, clear = clear, span = span }
