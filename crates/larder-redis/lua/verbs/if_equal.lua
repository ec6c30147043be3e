-- Runs the command from ARGV[3] on if the string `is` or is `not` ARGV[2], or if it is `missing`.
-- Answers with the string and whether it ran. Redis and Valkey have no such command in common.
---@type string|false
local old = redis.call('GET', KEYS[1])
local holds = ({ is = old == ARGV[2], ['not'] = old ~= ARGV[2], missing = not old })[ARGV[1]]
if holds then
  redis.call(ARGV[3], KEYS[1], unpack(ARGV, 4))
end
return { old, holds }
