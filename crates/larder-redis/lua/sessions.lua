-- Every step of sessions. ARGV[1] names one, and the rest are its arguments.
--
-- KEYS[1] is the namespace, which is never a key: errors name the first key, and must not name an
-- id. A session is a hash. After a login it has `index`, the name of its user's sorted set of ids by
-- deadline. It counts only while that set lists it, so an evicted set cannot hide a session from
-- `logout_all`.
local whole, clock, memory = require('whole'), require('clock'), require('memory')
local now, namespace, key = clock.millis, KEYS[1], KEYS[2]
local ID_LEN = 32

---@class Session
---@field key string
---@field ends number Its latest possible end.
---@field user string?
---@field index string?

---@param session Session
---@return string
local function id_of(session)
  return string.sub(session.key, -ID_LEN)
end

-- Makes a step that gives false once the session has ended.
---@param step fun(session: Session): any
---@return fun(): any
local function live(step)
  return function()
    local ends, user, index = unpack(redis.call('HMGET', key, 'ends', 'user', 'index'))
    local session = { key = key, ends = tonumber(ends) or 0, user = user, index = index }
    if not ends or (index and not redis.call('ZSCORE', index, id_of(session))) then
      return false
    end
    return step(session)
  end
end

-- Drops the ids of sessions that have expired, and lets the set go with the last of the others.
---@param index string
local function tidy(index)
  redis.call('ZREMRANGEBYSCORE', index, '-inf', '(' .. whole.digits(now))
  local latest = redis.call('ZRANGE', index, -1, -1, 'WITHSCORES')[2]
  if latest then
    clock.expire_at(index, whole.parse(latest))
  end
end

---@param session Session
---@param idle string
local function prolong(session, idle)
  local deadline = math.min(session.ends, now + whole.parse(idle))
  clock.expire_at(session.key, deadline)
  if session.index then
    redis.call('ZADD', session.index, whole.digits(deadline), id_of(session))
    tidy(session.index)
  end
end

---@param session Session
---@param idle string
local function begin(session, idle)
  redis.call('HSET', session.key, 'ends', whole.digits(session.ends))
  prolong(session, idle)
end

---@param session Session
local function unlist(session)
  if session.index then
    redis.call('ZREM', session.index, id_of(session))
    tidy(session.index)
  end
end

---@type table<string, fun(): any>
local steps = {}

steps.create = function()
  for i = 4, #ARGV, 2 do
    redis.call('HSET', key, ARGV[i], ARGV[i + 1])
  end
  begin({ key = key, ends = now + whole.parse(ARGV[3]) }, ARGV[2])
  return true
end

steps.open = live(function(session)
  memory.waive_limit('HDEL', key, '')
  prolong(session, ARGV[2])
  return { session.user }
end)

steps.get = live(function()
  return redis.call('HGET', key, ARGV[2])
end)

steps.get_all = live(function()
  return redis.call('HGETALL', key)
end)

steps.set = live(function()
  redis.call('HSET', key, ARGV[2], ARGV[3])
  return true
end)

steps.remove = live(function()
  local value = redis.call('HGET', key, ARGV[2])
  redis.call('HDEL', key, ARGV[2])
  return value
end)

steps.login = live(function(old)
  local new = { key = KEYS[3], index = KEYS[4], user = ARGV[4], ends = now + whole.parse(ARGV[3]) }
  if old.user and old.user ~= new.user then
    memory.waive_limit('DEL', key)
  else
    memory.waive_limit('RENAME', key, new.key)
  end
  unlist(old)
  redis.call('HSET', new.key, 'user', new.user, 'index', new.index)
  begin(new, ARGV[2])
  return true
end)

steps.logout = live(function(session)
  memory.waive_limit('DEL', key)
  unlist(session)
  return true
end)

-- Here `key` is the user's set.
steps.logout_all = function()
  local ended = 0
  for _, id in ipairs(redis.call('ZRANGE', key, 0, -1)) do
    ended = ended + redis.call('DEL', namespace .. ':id:' .. id)
  end
  redis.call('DEL', key)
  return ended
end

return steps[ARGV[1]]()
