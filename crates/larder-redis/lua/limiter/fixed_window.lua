-- The key holds the cost admitted so far, and expires when its window ends.
local whole, memory = require('whole'), require('memory')
local key, cost = KEYS[1], whole.parse(ARGV[1])
local limit, period = whole.parse(ARGV[2]), whole.parse(ARGV[3])

---@type number, number
local left, used = math.max(redis.call('PTTL', key), 0), 0
if left > 0 then
  used = whole.parse(redis.call('GET', key))
end
-- The clock has stepped back, which must not stretch the window.
if left > period then
  left = period
  redis.call('PEXPIRE', key, whole.digits(left))
end

local remaining = math.max(limit - used, 0)
if cost > remaining then
  return { remaining, left, left }
end
if cost > 0 and left > 0 then
  memory.waive_limit('GETEX', key)
  redis.call('INCRBY', key, whole.digits(cost))
elseif cost > 0 then
  left = period
  redis.call('SET', key, whole.digits(cost), 'PX', whole.digits(left))
end
return { remaining - cost, 0, left }
