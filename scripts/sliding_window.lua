-- A sliding window keeps a log of admissions in one string: a header, then
-- entries 0 to n of (time, units admitted so far). Both grow along the log, so
-- what is in the window, and when enough of it leaves, are found by search
-- whatever the cost. Entries before `head` have left the window; entry 0 only
-- holds the sum to count from. The log's times are the clock's plus `skew`,
-- which grows when the clock steps back.

local capacity, span = ...
local HEADER, HEADER_SIZE = '<I4I4I4d', 20 -- n, head, expiry, skew
local ENTRY, ENTRY_SIZE, PAGE = '<dd', 16, 32

local function offset(i)
  return HEADER_SIZE + i * ENTRY_SIZE
end

local function bytes(key, from, to)
  return redis_call('GETRANGE', key, format('%d', from), format('%d', to - 1))
end

-- entry returns an entry's time and sum. A log's working copy has the entries from
-- `stored` on in its tail, and reads the others from the store a page at a time.
local function entry(log, i)
  if i >= log.stored then
    return unpack_at(ENTRY, log.tail[i - log.stored + 1])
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
  local base = log.head - 1
  local from = math.max(log.stored, base)
  local tail = table.concat(log.tail, '', from - log.stored + 1, log.n - log.stored + 1)
  local ends, expiry = math.max(now, entry(log, log.n) - log.skew + log.span), log.expiry
  if ends >= expiry * 1e6 then
    expiry = expiry_after(ends)
  end
  if log.stored == 0 or base * 2 >= log.n then -- new, or half expired: write it afresh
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

-- give takes the units out of their entry and of the sums after it. An entry
-- left with nothing goes, so the log never outgrows the window's count.
local function give(k, cost, stamp)
  local log = open(k)
  local i = search(log, log.head, stamp - 1)
  if i > log.n or entry(log, i) ~= stamp then
    return
  end
  local _, before = entry(log, i - 1)
  local times, sums = {}, {}
  for j = 1, log.n - i + 1 do
    times[j], sums[j] = entry(log, i + j - 1)
  end
  cost = math.min(cost, sums[1] - before)
  cut(log, i - 1)
  for j = sums[1] - cost > before and 1 or 2, #times do
    append(log, times[j], sums[j] - cost)
  end
end

local function clear(k)
  cut(load(k, ''), 0)
end

return { try = try, take = take, give = give, clear = clear }
