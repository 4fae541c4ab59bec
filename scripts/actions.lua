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

-- count_later makes a limit's admissions ask for room and spend nothing.
local function count_later(limit)
  local try, take = limit.try, limit.take
  limit.spender = { try = try, take = take }
  function limit.try(k, cost)
    local wait, _, _, delay, stamp = try(k, cost)
    local _, left, until_full, _, _, x, y = try(k, 0)
    return wait, left, until_full, delay, stamp, x, y
  end
  function limit.take(k, x, y)
    if x then
      take(k, x, y)
    end
  end
end

-- spend charges a settlement, fit or not. Usage that is kept goes to the period of the request's stamp.
local function spend(limit, k, cost, token)
  if limit.metered then
    limit.counts().add(k, cost, token)
    local _, left, until_full = limit.try(k, 0)
    return pack(ANSWER_FORMAT, VERDICT_FITS, left, until_full, 0, token)
  end
  limit = limit.spender or limit
  local _, left, until_full, _, stamp, x, y = limit.try(k, cost)
  limit.take(k, x, y)
  return pack(ANSWER_FORMAT, VERDICT_FITS, left, until_full, 0, stamp)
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
  elseif action == ACTION_GIVE or action == ACTION_GIVE_REST then
    if action == ACTION_GIVE and b > 0 then
      reconsider_ban(b, cost, token)
    end
    local units, stamp = limit.give(k, cost, token)
    if units then
      return pack(ANSWER_FORMAT, VERDICT_UNFINISHED, units, 0, 0, stamp)
    end
  elseif action == ACTION_SPEND then
    return spend(limit, k, cost, token)
  elseif action == ACTION_BAN_IF_EMPTY then
    ban_if_empty(limit, k, b, cost)
  elseif action == ACTION_RENEW then
    limit.renew(k, cost, token)
  elseif action == ACTION_KEEP then
    limit.keep(k, token)
  elseif action == ACTION_ADD then
    limit.counts().add(k, cost, token)
  elseif action == ACTION_GRANT then
    return pack(ANSWER_FORMAT, limit.counts().grant(k, b, cost, token), 0, 0, 0, 0)
  elseif action == ACTION_HISTORY then
    limit.counts().history(k)
  elseif action == ACTION_LIST then
    list_account(k, cost, token)
  elseif action == ACTION_READ_LIST then
    attached[k] = open_page(k).lines
  end
  return pack(ANSWER_FORMAT, VERDICT_FITS, 0, 0, 0, 0)
end

return { answer_misfit = answer_misfit, run_action = run_action, ban_left = ban_left, count_later = count_later }
