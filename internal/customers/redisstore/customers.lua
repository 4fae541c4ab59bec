-- All customers live in one hash, KEYS[1], so that they are kept or lost together,
-- and any cluster or proxy can route a call. Its fields:
--
--   c:ID    "VERSION LINE": an encoded record. A deleted customer keeps its field, with an empty line.
--   head    "NUMBER VERSION COUNT": the last change, and the count of c: fields.
--   log:N   "NUMBER VERSION ID": the latest change whose number leaves the remainder N.
--   lost    the time until which an instance says that it has changes which this hash lacks.
--
-- A version is the time of a change in microseconds, raised where needed so that it only grows.
-- ARGV[1] names the action.

local LOG_SIZE = 20000
local LOST_MICROS = 3000000

local key, action = KEYS[1], ARGV[1]

local function whole(n) return string.format('%.0f', n) end

local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
local state = redis.call('HMGET', key, 'head', 'lost')
local number, version, count = string.match(state[1] or '0 0 0', '^(%d+) (%d+) (%d+)$')
number, version, count = tonumber(number), tonumber(version), tonumber(count)
local lost = state[2] and tonumber(state[2]) > now

local function field(name) return redis.call('HMGET', key, name)[1] end

-- setLost may fail, since a Redis that is full or a replica should still be read.
local function setLost(on) redis.pcall('HSET', key, 'lost', on and whole(now + LOST_MICROS) or '0') end

-- logged returns the version and id of a change, if the log still has it.
local function logged(n)
  local found, at, id = string.match(field('log:' .. whole(n % LOG_SIZE)) or '', '^(%d+) (%d+) (.*)$')
  if tonumber(found) == n then return tonumber(at), id end
end

-- Each action returns a mark, whose meaning is its own, and a list of fields and values.
local actions = {}

-- get takes an id.
function actions.get() return 0, {'c:' .. ARGV[2], field('c:' .. ARGV[2]) or '0 '} end

-- scan takes a cursor and a page size. Its mark is the next cursor.
function actions.scan()
  local page = redis.call('HSCAN', key, ARGV[2], 'MATCH', 'c:*', 'COUNT', ARGV[3])
  return page[1], page[2]
end

-- follow takes the number and version of the last change that the caller knows, a page
-- size, and whether to renew lost. It returns the records that changed next, and as its
-- mark the version of the last of these changes. The mark is -1 if the log does not go on
-- from the caller's change: it has been overwritten, or this hash has another history.
function actions.follow()
  local from, at, changed = tonumber(ARGV[2]), tonumber(ARGV[3]), {}
  if ARGV[5] == '1' then setLost(true) end
  if from > 0 and logged(from) ~= at then return -1, {} end
  for n = from + 1, math.min(number, from + ARGV[4]) do
    local id
    at, id = logged(n)
    if not at then return -1, {} end
    changed[#changed + 1] = 'c:' .. id
    changed[#changed + 1] = field('c:' .. id) or '0 '
  end
  return whole(at), changed
end

local writes = {} -- the fields and values that the action stores, all in one step

-- store logs a change and saves its record, under the given version or else the change's own.
local function store(id, line, isNew, own)
  number, version, count = number + 1, math.max(version + 1, now, own or 0), count + (isNew and 1 or 0)
  local at, n = whole(version), #writes
  local value = (own and whole(own) or at) .. ' ' .. line
  writes[n + 1], writes[n + 2] = 'c:' .. id, value
  writes[n + 3], writes[n + 4] = 'log:' .. whole(number % LOG_SIZE), whole(number) .. ' ' .. at .. ' ' .. id
  return value
end

local function versionIn(value) return value and tonumber(string.match(value, '^%d+')) or 0 end

-- update takes an id, the version that it must still have, a version that the new one
-- must pass, and a line. It returns the record, or nothing if another change came first.
function actions.update()
  local old = versionIn(field('c:' .. ARGV[2]))
  if old ~= tonumber(ARGV[3]) then return 0, {} end
  version = math.max(version, tonumber(ARGV[4]))
  return 0, {'c:' .. ARGV[2], store(ARGV[2], ARGV[5], old == 0)}
end

-- write takes an id, a version and a line for each record, and no id twice. Version 0 makes it
-- a new change. Any other restores that version, unless the hash has a later one.
function actions.write()
  local names = {}
  for i = 2, #ARGV, 3 do names[#names + 1] = 'c:' .. ARGV[i] end
  for n, stored in ipairs(redis.call('HMGET', key, unpack(names))) do
    local i = 3 * n - 1
    local old, own = versionIn(stored), tonumber(ARGV[i + 1])
    if own == 0 or own > old then store(ARGV[i], ARGV[i + 2], old == 0, own > 0 and own or nil) end
  end
  return 0, {}
end

-- lost takes whether to set that mark or to end it. An instance that still lacks something renews it.
function actions.lost()
  setLost(ARGV[2] == '1')
  return 0, {}
end

local mark, list = actions[action]()
if #writes > 0 then
  redis.call('HSET', key, 'head', whole(number) .. ' ' .. whole(version) .. ' ' .. whole(count), unpack(writes))
end
return {{tostring(mark), whole(number), whole(version), whole(count), lost and '1' or '0'}, list}
