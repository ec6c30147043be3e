-- Every step on the record of one idempotency key, KEYS[1]. ARGV are the step, the caller's token,
-- the register, what is known of the policy of eviction, and the step's arguments.
--
-- A record is `<state>:<deadline>:<token>:<result>`. The state is `r` while the operation of the
-- call with that token runs, `w` if others also wait for it, and `d` once it is done.
--
-- A server with a `volatile-*` policy may evict any key that expires. There a record's key has no
-- deadline. It is listed in the register, a sorted set by deadline, and later claims remove it. That
-- set serves many records and is no declared key. If the server refuses it, the key expires.
local whole, clock = require('whole'), require('clock')
local eviction, memory = require('eviction'), require('memory')
local key, token, register, policy = KEYS[1], ARGV[2], ARGV[3], ARGV[4]
local now = clock.millis

-- More than one, so that old records are removed faster than new ones come.
local REAPED_AT_ONCE = 8

---@class Record
---@field state string
---@field deadline number
---@field token string
---@field result string

---@return Record?
local function read()
  local text = redis.call('GET', key)
  if not text then
    return nil
  end
  local state, digits, owner, start = string.match(text, '^([rwd]):(%d+):(%x+):()')
  local deadline = whole.parse(digits)
  if deadline <= now then
    return nil
  end
  return { state = state, deadline = deadline, token = owner, result = string.sub(text, start) }
end

---@param state string
---@param life string
---@param result string
local function write(state, life, result)
  local deadline = whole.digits(now + whole.parse(life))
  local was_listed = redis.call('PTTL', key) == -1
  redis.call('SET', key, state .. ':' .. deadline .. ':' .. token .. ':' .. result)
  local must_list = was_listed or policy == 'volatile' or policy == '' and eviction.is_volatile()
  if not (must_list and type(redis.pcall('ZADD', register, deadline, key)) == 'number') then
    redis.call('PEXPIRE', key, life)
  end
end

local function delete()
  if redis.call('PTTL', key) == -1 then
    redis.pcall('ZREM', register, key)
  end
  redis.call('DEL', key)
end

-- The key of a record that has since been written with a deadline is left to that.
local function reap()
  local due = redis.pcall('ZRANGEBYSCORE', register, '-inf', whole.digits(now), 'LIMIT', 0, REAPED_AT_ONCE)
  for _, other in ipairs(due) do
    if other ~= key and redis.pcall('PTTL', other) == -1 then
      redis.call('DEL', other)
    end
    redis.call('ZREM', register, other)
  end
end

---@param record Record?
local function wake_waiters(record)
  if record and record.state == 'w' then
    redis.pcall('PUBLISH', key, '')
  end
end

local record = read()
local is_done = record and record.state == 'd'
local is_own = record and record.token == token

---@type table<string, fun(...: string): any>
local steps = {}

-- Gives the result, or else the milliseconds for which another call has the key, or else neither.
steps.claim = function(lease, risk)
  if record and is_done then
    return { record.result, false }
  elseif record and not is_own then
    redis.pcall('SETRANGE', key, 0, 'w')
    return { false, record.deadline - now }
  end
  local refusal = risk == 'check' and eviction.refusal()
  if refusal then
    return refusal
  end
  -- This comes first, so that a server which is full of old records gets room again.
  reap()
  write(record and record.state or 'r', lease, '')
  return { false, false }
end

-- A call whose lease has run out takes it up again, unless another has done so.
steps.renew = function(lease)
  if is_done or record and not is_own then
    return false
  end
  memory.waive_limit('GETEX', key)
  write(record and record.state or 'r', lease, '')
  return true
end

-- The first result is kept, even if its call has lost its lease. Gives whether it is the caller's.
steps.finish = function(keep, result)
  if is_done then
    return is_own
  end
  memory.waive_limit('GETEX', key)
  write('d', keep, result)
  wake_waiters(record)
  return true
end

steps.release = function()
  if is_own and not is_done then
    delete()
    wake_waiters(record)
  end
end

steps.get = function()
  return record and is_done and record.result
end

steps.forget = function()
  if is_done then
    delete()
  end
  return is_done
end

return steps[ARGV[1]](unpack(ARGV, 5)) or false
