-- Notes a user or a visitor in the keys of a day, which follow the settings in KEYS.
--
-- ARGV are the step, the settings, the span of time in which the caller takes these keys to be the
-- right ones, a deadline for each key, and the step's arguments. An empty deadline is for good.
--
-- A day of an attendance is a hash. `count` has the number of users, and field n the bits of the
-- ids from 1024 n on, lowest first. Those are the number of bytes of zeros at the start, as one
-- byte, and then the bytes up to the last that is not zero. Visitors are in a HyperLogLog.
local whole, now = require('whole'), require('clock').date_millis
local settings_key, settings = KEYS[1], ARGV[2]
local stored = redis.call('GET', settings_key)
if stored and stored ~= settings or now < whole.parse(ARGV[3]) or now >= whole.parse(ARGV[4]) then
  return { false, now, stored }
end

---@type table<string, fun(...: string): integer>
local steps = {}

steps.check_in = function(block, offset)
  local bit = whole.parse(offset)
  local place, weight = math.floor(bit / 8), 2 ^ (bit % 8)
  local old = redis.call('HGET', KEYS[2], block) or string.char(place)
  local bytes = string.rep('\0', string.byte(old)) .. string.sub(old, 2)
  bytes = bytes .. string.rep('\0', place + 1 - #bytes)
  local byte = string.byte(bytes, place + 1)
  if byte % (2 * weight) >= weight then
    return 0
  end
  local skipped = math.min(string.byte(old), place)
  local head = string.char(skipped) .. string.sub(bytes, skipped + 1, place)
  redis.call('HSET', KEYS[2], block, head .. string.char(byte + weight) .. string.sub(bytes, place + 2))
  redis.call('HINCRBY', KEYS[2], 'count', 1)
  return 1
end

steps.visit = function(visitor)
  redis.call('PFADD', KEYS[3], visitor)
  return redis.call('PFADD', KEYS[2], visitor)
end

---@param key string
---@param deadline string
local function keep_until(key, deadline)
  if deadline ~= '' then
    redis.call('PEXPIREAT', key, deadline)
  end
end

---@type table<integer, boolean>
local is_new = {}
for i = 2, #KEYS do
  is_new[i] = redis.call('EXISTS', KEYS[i]) == 0
end
local answer = steps[ARGV[1]](unpack(ARGV, #KEYS + 4))
for i = 2, #KEYS do
  local deadline = ARGV[i + 3]
  if is_new[i] then
    keep_until(KEYS[i], deadline)
  end
  if is_new[i] or not stored then
    ---@type number
    local left = redis.call('PTTL', settings_key)
    if left ~= -1 and (deadline == '' or now + left < whole.parse(deadline)) then
      redis.call('SET', settings_key, settings)
      keep_until(settings_key, deadline)
    end
  end
end
return { answer, now, false }
