-- One shard of a cache's index of tags. It is a single sorted set, KEYS[1], so that it is evicted
-- whole or not at all. Every score is 0, and the members are found by their first bytes:
--
-- `r<id>:<state>:<deadline>:<serial>:<digest>:<tags>:<key>`  a row, for one write of the value `key`
-- `t<tag><id>`        for each of a row's tags
-- `d<deadline><id>`   for each row
-- `o<serial><id>`     for each row in the state `o`
-- `x<serial><tag>`    a tag that was invalidated while such a row was there
--
-- The state is `o` (open) while the value is being loaded, `f` (filed) once its tags are known, and
-- `s` (settled) once it has been stored. An id is a digest of the key and then a token. Those two,
-- tags, times, serials and digests each have 16 characters.
--
-- KEYS[2] is the generation: a token that goes whenever the set has been lost.
local whole, migration = require('whole'), require('migration')
local index, generation, now = KEYS[1], KEYS[2], require('clock').millis
local had_index = redis.call('EXISTS', index) == 1

local rows = { WIDTH = 16 }

-- More than one, so that old rows are removed faster than new ones come.
local REAPED_AT_ONCE = 32
-- A load that outlasts more invalidations than this is not stored.
local MOST_INVALIDATIONS = 10000

---@class IndexRow
---@field id string
---@field state string
---@field deadline number
---@field serial string
---@field digest string
---@field tags string
---@field key string

---@param number number
---@return string
local function padded(number)
  return string.format('%016.0f', number)
end

-- The members that start with `prefix`, from those after `prefix .. after` on.
---@param prefix string
---@param limit integer Or -1 for all.
---@param after string?
---@return string[]
function rows.members(prefix, limit, after)
  local start = '(' .. prefix .. (after or '')
  return migration.read('ZRANGEBYLEX', index, start, '(' .. prefix .. '~', 'LIMIT', 0, limit) or {}
end

-- The time or the serial of the last member of a kind, or 0.
---@param kind string
---@return number
local function last(kind)
  local found = migration.read('ZREVRANGEBYLEX', index, '(' .. kind .. '~', '(' .. kind, 'LIMIT', 0, 1)
  return found and found[1] and whole.parse(string.sub(found[1], 2, rows.WIDTH + 1)) or 0
end

-- What follows the tag, the time or the serial of a member.
---@param member string
---@return string
function rows.tail(member)
  return string.sub(member, rows.WIDTH + 2)
end

---@param key string
---@return string
function rows.id_prefix(key)
  return string.sub(redis.sha1hex(key), 1, rows.WIDTH)
end

---@param member string
---@return IndexRow
function rows.parse(member)
  local id, state, deadline, serial, digest, tags, start =
    string.match(member, '^r(%x+):(%a):(%d+):(%d*):(%x*):(%x*):()')
  return {
    deadline = whole.parse(deadline),
    id = id,
    state = state,
    serial = serial,
    digest = digest,
    tags = tags,
    key = string.sub(member, start),
  }
end

---@param id string
---@return IndexRow?
function rows.get(id)
  local member = rows.members('r' .. id, 1)[1]
  return member and rows.parse(member) or nil
end

---@param key string
---@param limit integer
---@return IndexRow[]
function rows.of_key(key, limit)
  local found = {}
  for _, member in ipairs(rows.members('r' .. rows.id_prefix(key), limit)) do
    local row = rows.parse(member)
    found[#found + 1] = row.key == key and row or nil
  end
  return found
end

-- Cuts the tags of a row apart.
---@param tags string
---@return fun(): string?
function rows.each_tag(tags)
  return string.gmatch(tags, string.rep('%x', rows.WIDTH))
end

---@param row IndexRow
---@return string[]
local function members_of(row)
  local deadline = padded(row.deadline)
  local fields = { row.id, row.state, deadline, row.serial, row.digest, row.tags, row.key }
  local members = { 'r' .. table.concat(fields, ':'), 'd' .. deadline .. row.id }
  if row.state == 'o' then
    table.insert(members, 'o' .. row.serial .. row.id)
  end
  for tag in rows.each_tag(row.tags) do
    table.insert(members, 't' .. tag .. row.id)
  end
  return members
end

-- Writes `row` in place of `old`. It adds first, so that the set is never empty in between.
---@param row IndexRow
---@param old IndexRow?
function rows.put(row, old)
  local words, is_kept, gone = {}, {}, {}
  for _, member in ipairs(members_of(row)) do
    words[#words + 1], words[#words + 2], is_kept[member] = '0', member, true
  end
  redis.call('ZADD', index, unpack(words))
  for _, member in ipairs(old and members_of(old) or {}) do
    gone[#gone + 1] = not is_kept[member] and member or nil
  end
  if #gone > 0 then
    redis.call('ZREM', index, unpack(gone))
  end
end

---@param id string
function rows.remove(id)
  local row = rows.get(id)
  if row then
    redis.call('ZREM', index, unpack(members_of(row)))
  end
end

---@return string
function rows.next_serial()
  return padded(math.max(last('o'), last('x')) + 1)
end

-- Keeps only the invalidations that came after the oldest load began.
local function trim_invalidations()
  while rows.members('x', 1)[1] do
    local oldest = rows.members('o', 1)[1]
    local bound = oldest and string.sub(oldest, 2, rows.WIDTH + 1) or '~'
    redis.call('ZREMRANGEBYLEX', index, '(x', '(x' .. bound)
    if not oldest or redis.call('ZLEXCOUNT', index, '(x', '(x~') <= MOST_INVALIDATIONS then
      return
    end
    rows.remove(rows.tail(oldest))
    redis.call('ZREM', index, oldest)
  end
end

-- Ends every step that writes.
function rows.tidy()
  local bound = '(d' .. padded(now + 1)
  local due = migration.read('ZRANGEBYLEX', index, '(d', bound, 'LIMIT', 0, REAPED_AT_ONCE)
  for _, member in ipairs(due or {}) do
    rows.remove(rows.tail(member))
  end
  trim_invalidations()
  local life = last('d') - now
  if life <= 0 or not had_index then
    redis.call('DEL', generation)
  end
  if life > 0 then
    redis.call('PEXPIRE', index, whole.digits(life))
  elseif migration.read('EXISTS', index) == 1 then
    redis.call('UNLINK', index)
  end
end

return rows
