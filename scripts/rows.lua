-- Part of quota.lua: the rows of a quota that are not its current one. They are
-- periods that have ended, if usage is kept, and open ones that a change of plan
-- has set aside. They are one string, oldest first, in the quota's history key.
--
-- A row is one period's count:
--
--   stamp     when the count started
--   used      the units spent
--   granted   units that grants have added to the allowance
--   excused   units that a reset has added to it or, below 0, that a shorter period had used
--   size      the limit's capacity at the last write
--   from, to  the period's start and end
--   kind      the period's, or 0 if the count was made before that was stored
--   kept      1 if the row outlasts its period

local function unpack_row(text, at)
  local stamp, used, granted, excused, size, from, to, row_kind, kept = unpack_at(ROW_FORMAT, text, at)
  return {
    stamp = stamp, used = used, granted = granted, excused = excused, size = size,
    from = from * 1e6, to = to * 1e6, kind = row_kind, kept = kept,
  }
end

local function pack_row(r)
  return pack(ROW_FORMAT, r.stamp, r.used, r.granted, r.excused, r.size, floor(r.from / 1e6), r.to / 1e6, r.kind, r.kept)
end

local function save_history(h)
  local history = opened[h]
  if history.text == '' and history.expiry then
    redis_call('DEL', KEYS[h])
  elseif history.expiry then
    redis_call('SET', KEYS[h], history.text, 'EX', ttl(history.expiry))
  end
end

-- open_history returns the working copy of quota k's history. It is saved if it gets an expiry.
local function open_history(k)
  local h = history_key(k)
  opened[h] = opened[h] or { save = save_history, text = read_whole(h) }
  return opened[h]
end

-- find_row returns the newest row that passes the test, and its position.
local function find_row(k, test)
  local text = open_history(k).text
  for at = #text - ROW_SIZE + 1, 1, -ROW_SIZE do
    local row = unpack_row(text, at)
    if test(row) then
      return row, at
    end
  end
end

-- replace_row puts a row, or nothing, at a position. The history lasts as long as the current count c.
local function replace_row(k, c, at, row)
  local history = open_history(k)
  history.text = string.sub(history.text, 1, at - 1) .. (row and pack_row(row) or '') .. string.sub(history.text, at + ROW_SIZE)
  history.expiry = c.expiry
end

-- add_row appends a row if it has anything to tell, and drops the oldest one that
-- is no longer needed. A period that is still open always stays.
local function add_row(k, c, row)
  if row.used + row.granted == 0 or row.kept == 0 and row.to <= now then
    return
  end
  local history = open_history(k)
  replace_row(k, c, #history.text + 1, row)
  for at = 1, #history.text, ROW_SIZE do
    local old = unpack_row(history.text, at)
    if old.to <= now then
      if old.kept == 0 or old.to + KEPT_MICROS <= now or #history.text > KEPT_PERIODS * ROW_SIZE then
        replace_row(k, c, at)
      end
      return
    end
  end
end
