-- Delivers up to `count` of the entries that `undo_delivery` left with a consumer.
local key, group, consumer, count = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
local DECADES = '1000000000000'

---@type string[][]
local pending = redis.call('XPENDING', key, group, 'IDLE', DECADES, '-', '+', count, consumer)
local entries = {}
for _, row in ipairs(pending) do
  ---@type table|false|nil
  local entry = redis.call('XCLAIM', key, group, consumer, DECADES, row[1])[1]
  if entry then
    table.insert(entries, entry)
  end
end
return entries
