-- The key is a sorted set with a member for each millisecond that admitted calls, scored by its
-- time: `<running total before>:<running total after>:<shift>`. The newest member's shift is how far
-- the server's clock has stepped back in all, and is added to it.
local whole, now, memory = require('whole'), require('clock').millis, require('memory')
local key, cost = KEYS[1], whole.parse(ARGV[1])
local limit, period = whole.parse(ARGV[2]), whole.parse(ARGV[3])
local WRAP = 2 ^ 51

---@class Admission
---@field member string?
---@field time number
---@field before number
---@field after number
---@field shift number

---@param index number
---@return Admission?
local function admission(index)
  local found = redis.call('ZRANGE', key, whole.digits(index), whole.digits(index), 'WITHSCORES')
  if not found[1] then
    return nil
  end
  local before, after, shift = whole.split(found[1])
  local time = whole.parse(found[2])
  return { member = found[1], time = time, before = before, after = after, shift = shift }
end

---@param changed Admission
local function save(changed)
  local old = changed.member
  changed.member = whole.join(changed.before, changed.after, changed.shift)
  redis.call('ZADD', key, whole.digits(changed.time), changed.member)
  if old then
    redis.call('ZREM', key, old)
  end
  redis.call('PEXPIRE', key, whole.digits(period))
end

local newest = admission(-1)
if newest and now + newest.shift < newest.time then
  newest.shift = newest.time - now
  save(newest)
end
local shift = newest and newest.shift or 0
local time = now + shift

-- A new key is held to the server's memory limit.
if newest then
  memory.waive_limit('ZREMRANGEBYSCORE', key, '-inf', whole.digits(time - period))
  if newest.time <= time - period then
    require('migration').retry_if_gone(key)
  end
end
local oldest = admission(0)
---@type number, number, number
local total, used, reset = 0, 0, 0
if oldest and newest then
  total, reset = newest.after, newest.time + period - time
  used = (total - oldest.before) % WRAP
end

local remaining = math.max(limit - used, 0)
if cost > remaining then
  ---@param index number
  ---@return boolean
  local function makes_room(index)
    return (total - admission(index).after) % WRAP <= limit - cost
  end
  local low, high = 0, makes_room(0) and 0 or redis.call('ZCARD', key) - 1
  while low < high do
    local middle = math.floor((low + high) / 2)
    if makes_room(middle) then
      high = middle
    else
      low = middle + 1
    end
  end
  return { remaining, admission(low).time + period - time, reset }
end
if cost == 0 then
  return { remaining, 0, reset }
end

local after = (total + cost) % WRAP
if newest and newest.time == time then
  newest.after = after
  save(newest)
else
  save({ time = time, before = total, after = after, shift = shift })
end
return { remaining - cost, 0, period }
