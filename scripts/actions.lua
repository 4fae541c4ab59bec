-- Every action but a plain admission: refusals, settlements, look-ups and resets.

-- inspect answers an op without spending. For a refused request it also starts a
-- ban, and writes a key that is in need of it.
local function inspect(limit, k, b, cost, refused)
  local wait = limit.try(k, cost)
  local _, left, until_full, _, _, x, y = limit.try(k, 0)
  if refused and x then
    limit.take(k, x, y)
  end
  if b > 0 then
    if refused and wait > 0 and not limit.refundable then
      start_ban(limit, b, wait)
    end
    local ban = ban_left(limit, b)
    if ban > 0 then
      return pack(ANSWER_FORMAT, VERDICT_BANS, 0, math.max(wait, ban), 0, 0)
    end
  end
  return pack(ANSWER_FORMAT, wait > 0 and VERDICT_REFUSES or VERDICT_FITS, left, wait > 0 and wait or until_full, 0, 0)
end

-- answer_misfit answers one op of a request that does not fit all its limits. If only
-- shadow limits object, the real ones are charged and the shadows are not.
local function answer_misfit(limit, k, b, cost, token, refused)
  if refused or limit.shadow then
    return inspect(limit, k, b, cost, true)
  end
  local _, left, until_full, delay, stamp, x, y = limit.try(k, cost, token)
  limit.take(k, x, y)
  return pack(ANSWER_FORMAT, VERDICT_FITS, left, until_full, delay, stamp)
end

-- run_action carries out an op that is not a charge.
local function run_action(action, limit, k, b, cost, token)
  if action == ACTION_CLOCK then -- a simulation moves on, within the call's second
    now = token
  elseif action == ACTION_REFUSED then -- by a limit that was asked in another call
    return inspect(limit, k, b, cost, true)
  elseif action == ACTION_PEEK or action == ACTION_RESET then
    local answer = inspect(limit, k, b, cost, false)
    if action == ACTION_RESET then
      limit.clear(k)
      if b > 0 then
        delete(b)
      end
    end
    return answer
  elseif action == ACTION_GIVE then
    limit.give(k, cost, token)
  elseif action == ACTION_SPEND then
    local _, left, until_full, _, stamp, x, y = limit.try(k, cost)
    limit.take(k, x, y)
    return pack(ANSWER_FORMAT, VERDICT_FITS, left, until_full, 0, stamp)
  elseif action == ACTION_BAN_IF_EMPTY then -- the charge that used the limit up was not refunded
    local _, left = limit.try(k, 0)
    if left < cost then
      start_ban(limit, b, 0)
    end
  elseif action == ACTION_RENEW then
    limit.renew(k, cost, token)
  elseif action == ACTION_ADD then
    limit.add(k, cost, token)
  end
  return pack(ANSWER_FORMAT, VERDICT_FITS, 0, 0, 0, 0)
end

return { answer_misfit = answer_misfit, run_action = run_action, ban_left = ban_left }
