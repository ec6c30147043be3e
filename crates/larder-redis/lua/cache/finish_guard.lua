-- Copies the bit that a fill set at its start to the one that says that the guard is complete.
---@type integer
local begun = redis.call('GETBIT', KEYS[1], ARGV[1])
redis.call('SETBIT', KEYS[1], ARGV[2], begun)
return begun
