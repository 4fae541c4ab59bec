-- The index of accounts says whose usage is kept, since a quota's key holds only a
-- digest. It is split over many keys, so that each stays short. A key has one line
-- for each account: a newline, its name, a space, and the Unix second at which the
-- line expires. Before the lines stand the key's expiry and the second of its next pruning.

local PAGE_HEADER, PAGE_HEADER_SIZE, SECONDS_SIZE = '<I4I4', 8, 10
local PRUNING_SECONDS = 30 * 86400

local function save_page(k)
  local page = opened[k]
  if page.changed then
    redis_call('SET', KEYS[k], pack(PAGE_HEADER, page.expiry, page.prune_at) .. page.lines, 'EX', ttl(page.expiry))
  end
end

local function open_page(k)
  if not opened[k] then
    local text = read_whole(k)
    local page = { save = save_page, lines = string.sub(text, PAGE_HEADER_SIZE + 1), expiry = 0, prune_at = now / 1e6 + PRUNING_SECONDS }
    if text ~= '' then
      page.expiry, page.prune_at = unpack_at(PAGE_HEADER, text)
    end
    opened[k] = page
  end
  return opened[k]
end

local function expiry_at(lines, space)
  return tonumber(string.sub(lines, space + 1, space + SECONDS_SIZE))
end

local function prune(page)
  local lines, live, at = page.lines, {}, 1
  while at <= #lines do
    local space = string.find(lines, ' ', at, true)
    if expiry_at(lines, space) * 1e6 > now then
      live[#live + 1] = string.sub(lines, at, space + SECONDS_SIZE)
    end
    at, work_left = space + SECONDS_SIZE + 1, work_left - 1
  end
  page.lines, page.prune_at = table.concat(live), now / 1e6 + PRUNING_SECONDS
end

-- list_account lists the account whose name is at a position of the call's argument, until expiry at least.
local function list_account(k, position, expiry)
  local length, from = unpack_at('<I4', ARGV[1], position)
  local name, page = '\n' .. string.sub(ARGV[1], from, from + length - 1) .. ' ', open_page(k)
  if page.prune_at * 1e6 <= now and work_left > 0 then
    prune(page)
  end
  local _, space = string.find(page.lines, name, 1, true)
  if not space then
    page.lines = page.lines .. name .. format('%d', expiry)
  elseif expiry_at(page.lines, space) < expiry then
    page.lines = string.sub(page.lines, 1, space) .. format('%d', expiry) .. string.sub(page.lines, space + SECONDS_SIZE + 1)
  else
    return
  end
  page.expiry, page.changed = math.max(page.expiry, expiry), true
end
