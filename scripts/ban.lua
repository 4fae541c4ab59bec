-- A ban is a small key of its own: when it began, and a cooldown in which no other
-- can begin. The cooldown spans the wait that the client was told, so retries extend nothing.

local BAN = '<dd'

local function set_ban(b, cooldown)
  put(b, pack(BAN, now, cooldown), expiry_after(now + cooldown))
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
    set_ban(b, cooldown)
  end
  return began + limit.ban - now, began + cooldown - now
end

local function start_ban(limit, b, wait)
  if math.max(ban_left(limit, b)) <= 0 then
    set_ban(b, math.max(limit.ban, wait))
  end
end
