-- The locks that have entries, as a sorted set of their rosters' names by their last deadline.
--
-- Such a lock's keys have no deadline, so nothing else would remove them after its holder has died.
-- The set serves many locks and is no declared key. A server that refuses it still keeps the lock.
local whole, clock = require('whole'), require('clock')
local now = clock.millis

-- More than one, so that the dead are removed faster than locks are taken.
local REAPED_AT_ONCE = 4

local register = {}

---@param key string
---@param names string
---@param last number? The lock's last deadline, unless it has no entry.
function register.note(key, names, last)
  if last then
    redis.pcall('ZADD', key, whole.digits(last), names)
  else
    redis.pcall('ZREM', key, names)
  end
end

---@param key string
---@param fence_kept_millis number
function register.reap(key, fence_kept_millis)
  local due = redis.call('ZRANGEBYSCORE', key, '-inf', whole.digits(now), 'LIMIT', 0, REAPED_AT_ONCE)
  for _, names in ipairs(due) do
    local lock = string.sub(names, 1, -#'roster' - 1)
    -- A holder who may not write this set renews a lock without a word to it.
    local last = tonumber(redis.call('ZRANGE', lock .. 'deadlines', -1, -1, 'WITHSCORES')[2])
    if not last or last <= now then
      last = nil
      redis.call('DEL', names, lock .. 'deadlines')
      clock.expire_at(lock .. 'fence', now + fence_kept_millis)
    end
    register.note(key, names, last)
  end
end

return register
