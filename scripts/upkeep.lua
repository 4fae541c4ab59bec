-- All that is not admitting a request: refusals, settlements, look-ups and resets.

local PEEK, RESET, GIVE, KEEP, RENEW, ADD, CLOCK, REFUSED = 3, 4, 5, 6, 7, 8, 9, 10
local REFUSES, BANS = 1, 2

-- look answers a line without spending. For a refused request it also starts a
-- ban, and writes a key that is in need of it.
local function look(limit, k, b, cost, refused)
  local wait = limit.try(k, cost)
  local _, left, whole, _, _, x, y = limit.try(k, 0)
  if refused and x then
    limit.take(k, x, y)
  end
  if b > 0 then
    if refused and wait > 0 and not limit.refundable then
      start_ban(limit, b, wait)
    end
    local ban = ban_left(limit, b)
    if ban > 0 then
      return pack(ANSWER, BANS, 0, math.max(wait, ban), 0, 0)
    end
  end
  return pack(ANSWER, wait > 0 and REFUSES or FITS, left, wait > 0 and wait or whole, 0, 0)
end

-- spare answers one line of a request that does not fit all its limits. If only
-- shadow limits object, the real ones are charged and the shadows are not.
local function spare(limit, k, b, cost, token, refused)
  if refused or limit.shadow then
    return look(limit, k, b, cost, true)
  end
  local _, left, whole, delay, stamp, x, y = limit.try(k, cost, token)
  limit.take(k, x, y)
  return pack(ANSWER, FITS, left, whole, delay, stamp)
end

-- tend carries out a line that is not a charge.
local function tend(action, limit, k, b, cost, token)
  if action == CLOCK then -- a simulation moves on, within the call's second
    now = token
  elseif action == REFUSED then -- by a limit that was asked in another call
    return look(limit, k, b, cost, true)
  elseif action == PEEK or action == RESET then
    local answer = look(limit, k, b, cost, false)
    if action == RESET then
      limit.clear(k)
      if b > 0 then
        delete(b)
      end
    end
    return answer
  elseif action == GIVE then
    limit.give(k, cost, token)
  elseif action == KEEP then -- the charge that used the limit up was not refunded
    local _, left = limit.try(k, 0)
    if left < cost then
      start_ban(limit, b, 0)
    end
  elseif action == RENEW then
    limit.renew(k, cost, token)
  elseif action == ADD then
    limit.add(k, cost, token)
  end
  return pack(ANSWER, FITS, 0, 0, 0, 0)
end

return { spare = spare, tend = tend, ban_left = ban_left }
