-- The tags that were ever invalidated in one shard of a cache on adopted keys. KEYS[3] is a bitmap
-- with a bit for each, and other caches have no such key. Tags that share a bit cost only a load.
--
-- Its first bit stands for every tag. It is set if the bitmap is made on a server that may have
-- evicted an earlier one. The argument `reach` is what `eviction.may_take_any_key` takes.
local eviction, migration, rows = require('eviction'), require('migration'), require('cache/rows')
local bitmap = KEYS[3]

local invalidated = {}

local EVERY_TAG = 0

-- One of 65,535, so that the bitmap stays within 8 KiB.
---@param tag string
---@return integer
local function bit_of(tag)
  return math.max(tonumber(string.sub(tag, 1, 4), 16), EVERY_TAG + 1)
end

---@param reach string
local function create(reach)
  if migration.read('EXISTS', bitmap) ~= 1 then
    redis.call('SETBIT', bitmap, EVERY_TAG, eviction.may_take_any_key(reach) and 1 or 0)
  end
end

---@param tag string
---@param reach string
function invalidated.add(tag, reach)
  if bitmap then
    create(reach)
    redis.call('SETBIT', bitmap, bit_of(tag), 1)
  end
end

---@param tags string
---@param reach string
---@return boolean
function invalidated.may_have_any(tags, reach)
  create(reach)
  local has_every_tag = redis.call('GETBIT', bitmap, EVERY_TAG) == 1
  for tag in rows.each_tag(tags) do
    if has_every_tag or redis.call('GETBIT', bitmap, bit_of(tag)) == 1 then
      return true
    end
  end
  return false
end

return invalidated
