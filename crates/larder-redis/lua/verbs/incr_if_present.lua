-- Adds to a hash's field if it exists. The sum is read back, since Lua would round it.
local key, field, delta = KEYS[1], ARGV[1], ARGV[2]
if redis.call('HEXISTS', key, field) == 0 then
  return false
end
redis.call('HINCRBY', key, field, delta)
return redis.call('HGET', key, field)
