-- The driver carries out a call's ops in order and answers each. formats.go describes
-- the call, and defines the names in capitals that no Lua file does.
--
-- An algorithm is called with a limit's capacity and settings, and returns:
--
--   try(k, cost, token)   what would be if cost were spent, without spending it:
--                         the wait (above 0 refuses), units left, time until
--                         full, delay, a stamp for give, and two values for take.
--                         With cost 0 it only looks, and the values for take are
--                         there only if the key is in need of writing.
--   take(k, a, b)         spends what try worked out, even if it did not fit
--   give(k, cost, stamp)  gives it back, unless what it was spent from is gone. If it has
--                         more to do, it returns the cost and stamp to go on with
--   clear(k)              forgets the key

local batch, limits, answers = ARGV[1], {}, {}
local limit_count, small_keys, op_count, at = unpack_at(HEADER_FORMAT, batch)

for l = 1, limit_count do
  local number, shadow, refundable, later, kind, metered, ban, capacity, s1, s2, s3, s4, s5, s6, next_at =
    unpack_at(LIMIT_FORMAT, batch, at)
  local limit = algorithm(number, capacity, s1, s2, s3, s4, s5, s6, kind, metered)
  if shadow == 1 or ban > 0 then
    limit.shadow, limit.refundable, limit.ban = shadow == 1, refundable == 1, ban
  end
  if later == 1 then
    actions().count_later(limit)
  end
  limits[l], at = limit, next_at
end

load_small(small_keys)

-- A request's charges wait in `pending`, four values each, until the last one fits too.
local pending, top, first, refused, misfit = {}, 0, 1, false, false
for i = 1, op_count do
  local action, l, k, b, cost, token = unpack_at(OP_FORMAT, batch, at + (i - 1) * OP_SIZE)
  local limit = limits[l]
  if action > ACTION_LAST_CHARGE then
    answers[i], first = actions().run_action(action, limit, k, b, cost, token), i + 1
  else
    local wait, left, until_full, delay, stamp, x, y = limit.try(k, cost, token)
    if wait > 0 or b > 0 and actions().ban_left(limit, b) > 0 then
      refused, misfit = refused or not limit.shadow, true
      answers[i] = false
    else
      answers[i] = pack(ANSWER_FORMAT, VERDICT_FITS, left, until_full, delay, stamp)
    end
    if action == ACTION_CHARGE then
      pending[top + 1], pending[top + 2], pending[top + 3], pending[top + 4] = limit.take, k, x or false, y or false
      top = top + 4
    else
      if misfit then
        for j = first, i do
          action, l, k, b, cost, token = unpack_at(OP_FORMAT, batch, at + (j - 1) * OP_SIZE)
          answers[j] = actions().answer_misfit(limits[l], k, b, cost, token, refused)
        end
      else
        for j = 1, top, 4 do
          pending[j](pending[j + 1], pending[j + 2], pending[j + 3])
        end
        limit.take(k, x, y)
      end
      top, first, refused, misfit = 0, i + 1, false, false
    end
  end
end

save_all()
for k, text in pairs(attached) do
  answers[op_count + 1], answers[op_count + 2] = pack(ATTACHMENT_FORMAT, k, (changed[k] or 0) > 0 and 1 or 0, #text), text
  op_count = op_count + 2
end
return table.concat(answers)
