-- Every step on one shard of a cache's index of tags, which `rows.lua` describes. ARGV[1] names the
-- step, and the rest are its arguments. Each step may be sent twice.
--
-- A cache on adopted keys also has KEYS[3], which `invalidated.lua` describes.
local whole, memory, rows = require('whole'), require('memory'), require('cache/rows')
local invalidated = require('cache/invalidated')
local index, generation, now = KEYS[1], KEYS[2], require('clock').millis

local ROWS_AT_ONCE = 128
local AUDITED_AT_ONCE = 64

---@param found IndexRow[]
---@return string[]
local function settled_ids(found)
  local ids = {}
  for _, row in ipairs(found) do
    ids[#ids + 1] = row.state == 's' and #ids < ROWS_AT_ONCE and row.id or nil
  end
  return ids
end

---@param ... string
local function remove_all(...)
  for _, id in ipairs({ ... }) do
    rows.remove(id)
  end
end

---@param key string
---@param token string
---@param state string
---@param life string
---@param digest string
---@param tags string
---@return IndexRow
local function new_row(key, token, state, life, digest, tags)
  local id, deadline = rows.id_prefix(key) .. token, now + whole.parse(life)
  return { id = id, state = state, deadline = deadline, serial = '', digest = digest, tags = tags, key = key }
end

---@param load IndexRow
---@param tags string
---@return boolean
local function is_overtaken(load, tags)
  local has_tag = {}
  for tag in rows.each_tag(tags) do
    has_tag[tag] = true
  end
  for _, member in ipairs(tags ~= '' and rows.members('x', -1, load.serial) or {}) do
    if has_tag[rows.tail(member)] then
      return true
    end
  end
  return false
end

---@type table<string, fun(...: string): any>
local steps = {}

-- From now on the invalidations of tags are noted for this load.
steps.open = function(key, token, life)
  local row = new_row(key, token, 'o', life, '', '')
  if not rows.get(row.id) then
    row.serial = rows.next_serial()
    rows.put(row)
  end
  rows.tidy()
end

steps.release = function(key, token)
  local row = rows.get(rows.id_prefix(key) .. token)
  if row and row.state == 'o' then
    rows.remove(row.id)
    rows.tidy()
  end
end

-- Lists a value that is about to be stored, and gives the rows of those that it will replace. It
-- refuses a load that an invalidation has, or may have, overtaken.
steps.file = function(key, token, source, life, digest, tags)
  local row = new_row(key, token, 'f', life, digest, tags)
  local old = rows.get(row.id)
  local is_refused = source == 'load' and (not old or old.state == 'o' and is_overtaken(old, tags))
  if is_refused then
    rows.remove(row.id)
  else
    rows.put(row, old)
  end
  local replaced = not is_refused and settled_ids(rows.of_key(key, ROWS_AT_ONCE))
  rows.tidy()
  return replaced
end

-- Keeps the row for as long as its value lives, which may be no time, and removes the replaced ones.
steps.settle = function(key, token, life, ...)
  local old = rows.get(rows.id_prefix(key) .. token)
  if old and life ~= '0' then
    memory.waive_limit('ZREM', index, '')
    rows.put(new_row(key, token, 's', life, old.digest, old.tags), old)
  elseif old then
    rows.remove(old.id)
  end
  remove_all(...)
  rows.tidy()
end

-- Gives the generation and for how long the value is listed. If it is not, gives the key's rows.
steps.look = function(key, token, digest)
  local found, left = rows.of_key(key, -1), 0
  for _, row in ipairs(found) do
    left = row.digest == digest and math.max(left, row.deadline - now) or left
  end
  if left == 0 then
    return { false, 0, settled_ids(found) }
  end
  if redis.call('EXISTS', generation) == 0 then
    -- It must not outlive the values, and loads can give the set a later deadline than theirs.
    redis.pcall('SET', generation, token, 'PX', whole.digits(left))
  end
  return { redis.call('GET', generation), left, {} }
end

-- Lists a value that another program wrote, in place of the given rows, and answers as `look` does.
steps.adopt = function(key, token, digest, life, tags, reach, ...)
  if steps.look(key, token, digest)[2] == 0 and not invalidated.may_have_any(tags, reach) then
    local row = new_row(key, token, 's', life, digest, tags)
    rows.put(row, rows.get(row.id))
    remove_all(...)
    rows.tidy()
  end
  return steps.look(key, token, digest)
end

-- Gives some of the rows that have `tag`, after the id `cursor`: each one's id, its key and whether
-- it is settled. The first call also keeps the loads that are under way from being stored.
steps.invalidate = function(tag, cursor, reach)
  if cursor == '' then
    memory.waive_limit('ZREM', index, '')
    invalidated.add(tag, reach)
    if rows.members('o', 1)[1] then
      redis.call('ZADD', index, 0, 'x' .. rows.next_serial() .. tag)
    end
  end
  local page = {}
  for _, member in ipairs(rows.members('t' .. tag, ROWS_AT_ONCE, cursor)) do
    local row = rows.get(rows.tail(member))
    page[#page + 1] = row and { row.id, row.key, row.state == 's' }
  end
  rows.tidy()
  return page
end

---@param found IndexRow[]
---@return string[][]
local function settled_with_keys(found)
  local settled = {}
  for _, row in ipairs(found) do
    settled[#settled + 1] = row.state == 's' and { row.id, row.key } or nil
  end
  return settled
end

-- Gives the id and the key of each settled row of `key`.
steps.list = function(key)
  return settled_with_keys(rows.of_key(key, ROWS_AT_ONCE))
end

-- The same for some rows from the id `start` on.
steps.sample = function(start)
  local found = {}
  for place, member in ipairs(rows.members('r', AUDITED_AT_ONCE, start)) do
    found[place] = rows.parse(member)
  end
  return settled_with_keys(found)
end

steps.remove = function(...)
  remove_all(...)
  rows.tidy()
end

return steps[ARGV[1]](unpack(ARGV, 2)) or false
