-- Subtracts `amount` from a counter, or from a hash's `field`, if that much is there. Answers with
-- whether it did, and what was there. Lua's numbers are too short, so the digits are compared.
local key, amount, field = KEYS[1], ARGV[1], ARGV[2]
---@type string
local count = (field and redis.call('HGET', key, field)) or (not field and redis.call('GET', key)) or '0'
if string.sub(count, 1, 1) == '-' or #count < #amount or (#count == #amount and count < amount) then
  return { false, count }
end
if amount == '0' then
  return { true, count }
end
if field then
  redis.call('HINCRBY', key, field, '-' .. amount)
else
  redis.call('INCRBY', key, '-' .. amount)
end
return { true, count }
