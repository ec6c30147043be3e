-- The key holds `<time>:<milliseconds from then until full>:<what would overflow in the last one>`.
local whole, now, memory = require('whole'), require('clock').millis, require('memory')
local key, cost, burst = KEYS[1], whole.parse(ARGV[1]), whole.parse(ARGV[2])
local units_a_token, units_a_milli = whole.parse(ARGV[3]), whole.parse(ARGV[4])

local state = redis.call('GET', key)

---@param left number
---@param overflow number
local function save(left, overflow)
  if state then
    memory.waive_limit('GETEX', key)
  end
  redis.call('SET', key, whole.join(now, left, overflow), 'PX', whole.digits(left))
end

---@type number, number
local left, missing = 0, 0
if state then
  local saved_at, left_then, overflow = whole.split(state)
  -- A step back of the clock counts as no time, and the bucket refills from here on.
  if now < saved_at then
    save(left_then, overflow)
  end
  left = math.max(left_then - math.max(now - saved_at, 0), 0)
  missing = math.max(left * units_a_milli - overflow, 0)
end

local capacity, price = burst * units_a_token, cost * units_a_token
local level = math.max(capacity - missing, 0)
if price > level then
  local retry = math.ceil((missing + price - capacity) / units_a_milli)
  return { math.floor(level / units_a_token), retry, left }
end
if cost > 0 then
  left = math.ceil((missing + price) / units_a_milli)
  save(left, left * units_a_milli - missing - price)
end
return { math.floor((level - price) / units_a_token), 0, left }
