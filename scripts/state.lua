-- What the whole script shares: one reading of the clock, and the keys' values,
-- which are read once and written last. Times are microseconds. A key is named
-- by its index k in KEYS.

local KEYS, redis_call, pack, unpack_at = KEYS, redis.call, struct.pack, struct.unpack
local floor, format = math.floor, string.format

local clock = redis_call('TIME')
local now = clock[1] * 1e6 + clock[2]

local values = {}  -- k: a small key's string, or false
local changed = {} -- k: a small key's new expiry in Unix seconds, or 0 to keep the old one
local opened = {}  -- k: a large key's working copy, whose save(k) writes it
local attached = {} -- k: a text that follows the answers in the reply
local small_count -- of keys

-- Work that could grow with a key's size draws on this, and is put off when it is used up.
-- A unit is about one entry rewritten.
local work_left = 2048

-- A bucket or a quota: units spent, the time of that figure, when the count started
-- (which is its stamp), and the Unix second at which the key expires.
local RECORD = RECORD_FORMAT

-- expiry_after returns an expiry past ends. The slack lets most writes keep the old one.
local function expiry_after(ends)
  return math.min(floor(ends / 1e6) + EXPIRY_SLACK, 4294967295)
end

-- ttl formats an expiry for Redis, whose own conversion would use an exponent.
local function ttl(expiry)
  return format('%d', expiry - clock[1])
end

-- record packs a count that matters until ends. It also returns a new expiry if
-- the old one does not reach that far.
local function record(spent, time, started, expiry, ends)
  if ends < expiry * 1e6 then
    return pack(RECORD, spent, time, started, expiry)
  end
  expiry = expiry_after(ends)
  return pack(RECORD, spent, time, started, expiry), expiry
end

local function put(k, value, expiry)
  values[k] = value
  changed[k] = expiry or changed[k] or 0
end

local function delete(k)
  put(k, false)
end

-- history_key returns the key that goes with quota k.
local function history_key(k)
  return small_count + k
end

local function read_whole(k)
  return redis_call('GETRANGE', KEYS[k], '0', '536870911') -- a string has at most 512 MiB
end

local function load_small(count)
  small_count = count
  if count > 0 then
    values = redis_call('MGET', unpack(KEYS, 1, count))
  end
end

local function save_all()
  for k = 1, small_count do
    local expiry = changed[k]
    if expiry then
      if not values[k] then
        redis_call('DEL', KEYS[k])
      elseif expiry == 0 then
        redis_call('SETRANGE', KEYS[k], '0', values[k])
      else
        redis_call('SET', KEYS[k], values[k], 'EX', ttl(expiry))
      end
    end
  end
  for k = small_count + 1, #KEYS do
    if opened[k] then
      opened[k].save(k)
    end
  end
end
