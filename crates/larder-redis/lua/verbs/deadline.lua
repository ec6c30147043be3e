-- Before Redis 7.0: `PEXPIRETIME` if there are no arguments, or else the command ARGV[1] with the
-- milliseconds ARGV[2] and the conditions that follow.
local key = KEYS[1]

---@return number
local function now()
  ---@type string[]
  local time = redis.call('TIME')
  return (tonumber(time[1]) or 0) * 1000 + math.floor((tonumber(time[2]) or 0) / 1000)
end

-- The sum is exact only if the clock has not ticked between the readings.
---@type number, number
local time, ttl
repeat
  time, ttl = now(), redis.call('PTTL', key)
until time == now()
if #ARGV == 0 then
  return ttl < 0 and ttl or time + ttl
end

local old = ttl < 0 and math.huge or time + ttl
local new = (tonumber(ARGV[2]) or 0) + (ARGV[1] == 'PEXPIRE' and time or 0)
local holds = { NX = ttl < 0, XX = ttl >= 0, GT = new > old, LT = new < old }
for index = 3, #ARGV do
  if not holds[ARGV[index]] then
    return 0
  end
end
return redis.call(ARGV[1], key, ARGV[2])
