-- A concurrency limit is a sorted set of leases, scored by when they run out. A
-- lease is named by the token that the caller chose for it.

local capacity, term = ...
local RETRY = 1e6 -- when a slot comes free is anyone's guess
local NOW, ENDS = format('%d', now), format('%d', now + term)

local MOST_REMOVED = 256 -- about as many as one call can add

-- removable returns a time up to which leases have run out, but not too many to remove at once.
local function removable(k, live)
  local function count_after(t)
    return redis_call('ZCOUNT', KEYS[k], '(' .. format('%d', t), '+inf')
  end
  local all = capacity > MOST_REMOVED and count_after(0) or 0
  local low, high, removed = 0, now, all - live
  while removed > MOST_REMOVED and high - low > 1 do
    local middle = floor((low + high) / 2)
    local up_to_middle = all - count_after(middle)
    if up_to_middle == 0 then
      low = middle
    else
      high, removed = middle, up_to_middle
    end
  end
  return format('%d', high)
end

local function save(k)
  local set = opened[k]
  for _, command in ipairs(set) do
    redis_call(unpack(command))
  end
  if set.extended then
    redis_call('ZREMRANGEBYSCORE', KEYS[k], '-inf', removable(k, set.count))
    redis_call('EXPIRE', KEYS[k], ttl(expiry_after(now + term)))
  end
end

-- A set's working copy is its count and a list of commands to run.
local function open(k)
  opened[k] = opened[k] or { save = save, count = redis_call('ZCOUNT', KEYS[k], '(' .. NOW, '+inf') }
  return opened[k]
end

-- held returns the set and the lease's name, if the lease has not run out.
local function held(k, token)
  local set, lease = open(k), pack('<d', token)
  local ends = not set.cleared and redis_call('ZSCORE', KEYS[k], lease)
  return ends and tonumber(ends) > now and set, lease
end

local function try(k, cost, token)
  local left = capacity - open(k).count - cost
  return left < 0 and RETRY or 0, left, left < capacity and RETRY or 0, 0, token, cost > 0 and token
end

local function take(k, token)
  local set = opened[k]
  set.count, set.extended = set.count + 1, true
  set[#set + 1] = { 'ZADD', KEYS[k], ENDS, pack('<d', token) }
end

local function give(k, _, token)
  local set, lease = held(k, token)
  if set then
    set.count = set.count - 1
    set[#set + 1] = { 'ZREM', KEYS[k], lease }
  end
end

local function renew(k, _, token)
  local set, lease = held(k, token)
  if set then
    set.extended = true
    set[#set + 1] = { 'ZADD', KEYS[k], 'XX', ENDS, lease } -- XX: this batch may have released it
  end
end

local function clear(k)
  opened[k] = { { 'DEL', KEYS[k] }, save = save, count = 0, cleared = true }
end

return { try = try, take = take, give = give, clear = clear, renew = renew }
