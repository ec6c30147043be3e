-- A stamp says that a cache wrote the value beside it: it has the value's SHA-1 and its deadline.
local stamps = {}

-- Before Redis 7 the clock runs on during a script.
local TOLERANCE_MILLIS = 100

---@param stamp string
---@param bytes string
---@param lifetime string
function stamps.put(stamp, bytes, lifetime)
  redis.call('SET', stamp, redis.sha1hex(bytes), 'PX', lifetime)
end

---@param stamp string
---@param bytes string
---@param left number How long the value lives.
---@return boolean
function stamps.fits(stamp, bytes, left)
  return math.abs(redis.call('PTTL', stamp) - left) <= TOLERANCE_MILLIS
    and redis.call('GET', stamp) == redis.sha1hex(bytes)
end

return stamps
