-- `HSETEX`, `HGETEX` and `HGETDEL` for servers that lack them. `change` is what becomes of a field's
-- deadline: nothing, `KEEP`, or a command that takes `millis`. The fields follow, with any values.
local key, verb, change, millis = KEYS[1], ARGV[1], ARGV[2], ARGV[3]

---@param field string
local function change_deadline(field)
  if change == 'HPERSIST' then
    redis.call(change, key, 'FIELDS', 1, field)
  elseif change ~= '' then
    redis.call(change, key, millis, 'FIELDS', 1, field)
  end
end

if verb == 'GET' or verb == 'GETDEL' then
  local values = {}
  for index = 4, #ARGV do
    ---@type string|false
    local value = require('migration').read('HGET', key, ARGV[index]) or false
    table.insert(values, value)
    if value and verb == 'GETDEL' then
      redis.call('HDEL', key, ARGV[index])
    elseif value then
      change_deadline(ARGV[index])
    end
  end
  return values
end

-- `SET` answers with the number of new fields, and `FNX` and `FXX` with whether they set.
---@type table<string, boolean>
local is_missing = {}
local missing = 0
for index = 4, #ARGV, 2 do
  local field = ARGV[index]
  if is_missing[field] == nil then
    is_missing[field] = redis.call('HEXISTS', key, field) == 0
    missing = missing + (is_missing[field] and 1 or 0)
  end
  if verb == (is_missing[field] and 'FXX' or 'FNX') then
    return 0
  end
end

for index = 4, #ARGV, 2 do
  local field = ARGV[index]
  ---@type number
  local kept = change == 'KEEP' and redis.call('HPEXPIRETIME', key, 'FIELDS', 1, field)[1] or -1
  redis.call('HSET', key, field, ARGV[index + 1])
  if kept > 0 then
    redis.call('HPEXPIREAT', key, string.format('%.0f', kept), 'FIELDS', 1, field)
  end
end
-- This comes last, since a deadline that has passed can empty the key.
if change ~= 'KEEP' then
  for field in pairs(is_missing) do
    change_deadline(field)
  end
end
return verb == 'SET' and missing or 1
