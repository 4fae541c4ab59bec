-- A ban is a small key of its own: when it began, and a cooldown in which no other
-- can begin. The cooldown spans the wait that the client was told, so retries extend nothing.

local BAN, BAN_SIZE = '<dd', 16

-- A ban that a settlement starts may rest on requests that are still in flight. It also
-- holds the oldest stamp that counted then, and the units whose refund would have left room.
local GROUNDS = '<dI4'

local function set_ban(b, began, cooldown, grounds)
  put(b, pack(BAN, began, cooldown) .. grounds, expiry_after(math.max(now, began + cooldown)))
end

-- ban_left returns how long the ban in key b still lasts, and how long until
-- another can begin. Either is 0 or less when it is over.
local function ban_left(limit, b)
  if not values[b] then
    return 0, 0
  end
  local began, cooldown = unpack_at(BAN, values[b])
  if began > now then -- the clock stepped back
    began = now
    set_ban(b, began, cooldown, string.sub(values[b], BAN_SIZE + 1))
  end
  return began + limit.ban - now, began + cooldown - now
end

local function start_ban(limit, b, wait, grounds)
  if math.max(ban_left(limit, b)) <= 0 then
    set_ban(b, now, math.max(limit.ban, wait), grounds or '')
  end
end

-- ban_if_empty starts the ban if the cost no longer fits.
local function ban_if_empty(limit, k, b, cost)
  local _, left = limit.try(k, 0)
  if left < cost then
    local stamp = select(5, limit.try(k, cost))
    local oldest = limit.span and stamp - limit.span + 1 or stamp
    start_ban(limit, b, 0, pack(GROUNDS, oldest, math.min(math.ceil(cost - left), 4294967295)))
  end
end

-- reconsider_ban takes a refund off the grounds of a ban, and lifts the ban when none are left.
local function reconsider_ban(b, units, stamp)
  if #(values[b] or '') <= BAN_SIZE then
    return
  end
  local began, cooldown, at = unpack_at(BAN, values[b])
  local oldest, short = unpack_at(GROUNDS, values[b], at)
  if stamp >= oldest and units >= short then
    delete(b)
  elseif stamp >= oldest then
    set_ban(b, began, cooldown, pack(GROUNDS, oldest, short - units))
  end
end
