-- Subtracts `amount` from a counter, or from a hash's `field`, if that much is there. Answers with
-- whether it did, and what was there. Lua's numbers are too short, so the digits are compared.
local key, amount, field = KEYS[1], ARGV[1], ARGV[2]
---@type string
local count = (field and redis.call('HGET', key, field)) or (not field and redis.call('GET', key)) or '0'
if string.sub(count, 1, 1) == '-' or #count < #amount or (#count == #amount and count < amount) then
  return { false, count }
end
local delta = amount == '0' and amount or '-' .. amount
if field then
  redis.call('HINCRBY', key, field, delta)
else
  redis.call('INCRBY', key, delta)
end
return { true, count }
