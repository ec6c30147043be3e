-- The holders and waiters of a lock. Loading it drops those that have run out.
--
-- `names` and `deadlines` are sorted sets of the same entries: by name, so that those that start
-- alike are counted in O(log n), and by the time they run out.
-- - `w:<owner>:<token>` holds the lock exclusively, and `r:...` shares it.
-- - `qw:<number>` and `qr:<number>` wait in line to do so. Numbers have 20 digits.
-- `fence` is a hash of the `last` number drawn, and the fencing token of the exclusive `writer`.
--
-- ARGV[3] is the key of the `register`. If it is empty, the keys expire in place of being listed.
local whole, clock = require('whole'), require('clock')
local memory, migration, register = require('memory'), require('migration'), require('lock/register')
local now = clock.millis
local names, deadlines, fence, register_key = KEYS[1], KEYS[2], KEYS[3], ARGV[3]

-- Numbers keep up with the clock, so once this has passed the counter adds nothing.
local FENCE_KEPT_MILLIS = 24 * 60 * 60 * 1000

local roster = {}

---@param entry string
---@return boolean
function roster.contains(entry)
  return redis.call('ZSCORE', names, entry) ~= false
end

-- Comes first in a step of a holder or a waiter, which a full server must not turn out.
function roster.waive_memory_limit()
  memory.waive_limit('ZREM', names, '')
end

---@param parts string The start of the entries to count, up to a colon.
---@param below string? The number in line that they must come before.
---@return number
function roster.count(parts, below)
  local beyond = below and ':' .. below or ';'
  return redis.call('ZLEXCOUNT', names, '[' .. parts .. ':', '(' .. parts .. beyond)
end

---@param rank integer
---@return number?
function roster.deadline_at(rank)
  local found = migration.read('ZRANGE', deadlines, rank, rank, 'WITHSCORES')
  return found and tonumber(found[2])
end

---@param entry string
---@param lease number
function roster.put(entry, lease)
  redis.call('ZADD', names, 0, entry)
  redis.call('ZADD', deadlines, whole.digits(now + lease), entry)
end

---@param entry string
---@return boolean was_there
function roster.remove(entry)
  redis.call('ZREM', deadlines, entry)
  return redis.call('ZREM', names, entry) == 1
end

-- Follows every change. A `volatile-*` policy may evict any key that has a deadline.
function roster.set_expiry()
  local last = roster.deadline_at(-1)
  if last and register_key ~= '' then
    for _, key in ipairs(KEYS) do
      redis.call('PERSIST', key)
    end
  else
    if last then
      clock.expire_at(names, last)
      clock.expire_at(deadlines, last)
    end
    clock.expire_at(fence, (last or now) + FENCE_KEPT_MILLIS)
  end
  if register_key ~= '' then
    register.note(register_key, names, last)
  end
end

-- Removes the keys of a few other locks whose entries have all run out.
function roster.reap_others()
  if register_key ~= '' then
    pcall(register.reap, register_key, FENCE_KEPT_MILLIS)
  end
end

---@param field 'last'|'writer'
---@return number
function roster.token(field)
  return tonumber(redis.call('HGET', fence, field)) or 0
end

---@param field 'last'|'writer'
---@param token number
function roster.set_token(field, token)
  redis.call('HSET', fence, field, whole.digits(token))
end

-- A user who may not publish can still take and release the lock.
function roster.wake_waiters()
  redis.pcall('PUBLISH', names, '')
end

-- Eviction can take one of the pair, and the other alone would keep entries that never run out.
if redis.call('EXISTS', names, deadlines) == 1 then
  redis.call('DEL', names, deadlines)
end
local lapsed = redis.call('ZRANGEBYSCORE', deadlines, '-inf', whole.digits(now))
for _, entry in ipairs(lapsed) do
  roster.remove(entry)
end
if #lapsed > 0 then
  migration.retry_if_gone(names)
end

return roster
