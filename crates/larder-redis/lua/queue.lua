-- Every step of a queue. ARGV[1] names one, ARGV[2] is the channel, ARGV[3] is `check` if the
-- server's policy of eviction is to be checked, and the rest are the step's arguments.
--
-- A job is in one of three stages, each a sorted set by time: `waiting` until it is due, `claimed`
-- until its lease ends, or `dead` from the end of its last attempt, which may be still to come. A
-- member is an arrival number and then the id, so that equal times keep their order.
--
-- Only `push` is held to the server's memory limit, so that a full server can be drained.
local whole, clock, memory = require('whole'), require('clock'), require('memory')
local payloads, attempts, arrivals, counter, waiting, claimed, dead = unpack(KEYS)
local now, channel = clock.millis, ARGV[2]
local ARRIVAL_DIGITS = 16
local MOST_EVICTED_AT_ONCE = 1000

---@class Job
---@field id string
---@field member string
---@field stage string
---@field attempts number

---@param stage string
---@param id string
---@param time number
---@return string member
local function add(stage, id, time)
  local arrival = string.format('%016.0f', redis.call('INCR', counter))
  redis.call('HSET', arrivals, id, arrival)
  redis.call('ZADD', stage, whole.digits(time), arrival .. id)
  return arrival .. id
end

-- It adds before it removes, since a key that is emptied while its slot migrates takes no write.
---@param job Job
---@param stage string
---@param time number
local function move(job, stage, time)
  memory.waive_limit('ZREM', job.stage, '')
  -- If the counter has been evicted, the job may get the number that it had.
  if add(stage, job.id, time) ~= job.member or stage ~= job.stage then
    redis.call('ZREM', job.stage, job.member)
  end
end

---@param id string
---@return string
local function member_of(id)
  return (redis.call('HGET', arrivals, id) or '') .. id
end

---@param stage string
---@param member string
---@return number?
local function time_in(stage, member)
  return tonumber(redis.call('ZSCORE', stage, member))
end

---@param stage string
---@return string member, number? time
local function first(stage)
  local head = redis.call('ZRANGE', stage, 0, 0, 'WITHSCORES')
  return head[1], tonumber(head[2])
end

-- Workers sleep until the earliest time that they saw, so only an earlier one is news. If the user
-- may not publish, they find the job when they next look.
---@param stage string
---@param time number
local function announce(stage, time)
  local _, earliest = first(stage)
  if not earliest or time < earliest then
    redis.pcall('PUBLISH', channel, '')
  end
end

---@param id string
---@return number count, string token
local function attempts_of(id)
  local count, token = string.match(redis.call('HGET', attempts, id) or '0:', '^(%d+):(.*)$')
  return whole.parse(count), token
end

---@param id string
---@param count number
---@param token string
local function record_attempts(id, count, token)
  redis.call('HSET', attempts, id, whole.digits(count) .. ':' .. token)
end

---@param id string
local function forget(id)
  for _, hash in ipairs({ payloads, attempts, arrivals }) do
    redis.call('HDEL', hash, id)
  end
  if redis.call('EXISTS', payloads) == 0 then
    redis.call('DEL', counter)
  end
end

-- Makes a step that gives false unless the claim with this token still has its lease.
---@param step fun(job: Job, millis: number): any
---@return fun(id: string, token: string, millis: string?): any
local function leased(step)
  return function(id, token, millis)
    local count, latest = attempts_of(id)
    local member = member_of(id)
    for _, stage in ipairs({ claimed, dead }) do
      if latest == token and (time_in(stage, member) or 0) > now then
        local job = { id = id, member = member, stage = stage, attempts = count }
        return step(job, tonumber(millis) or 0)
      end
    end
    return false
  end
end

---@param job Job
---@param stage string
---@param time number
---@return 'dead'|'waiting'
local function give_back(job, stage, time)
  if stage == waiting then
    announce(waiting, time)
  end
  move(job, stage, time)
  record_attempts(job.id, job.attempts, '')
  return stage == dead and 'dead' or 'waiting'
end

---@type table<string, fun(...: string): any>
local steps = {}

steps.push = function(id, payload, delay, not_before)
  if redis.call('HEXISTS', payloads, id) == 1 then
    return false
  end
  local due = math.max(now + whole.parse(delay), whole.parse(not_before) - clock.offset_millis)
  announce(waiting, due)
  redis.call('HSET', payloads, id, payload)
  add(waiting, id, due)
  return true
end

-- Gives the time, when the first job is or was due, and that job if it has now been claimed.
steps.claim = function(token, lease, max_attempts)
  for _ = 1, MOST_EVICTED_AT_ONCE do
    local stage, member, due = claimed, first(claimed)
    local next_member, next_due = first(waiting)
    if next_due and (not due or next_due < due) then
      stage, member, due = waiting, next_member, next_due
    end
    if not due or due > now then
      return { now, due or false, false }
    end
    local id = string.sub(member, ARRIVAL_DIGITS + 1)
    local attempt, payload = attempts_of(id) + 1, redis.call('HGET', payloads, id)
    if payload then
      local job = { id = id, member = member, stage = stage, attempts = attempt }
      move(job, attempt < whole.parse(max_attempts) and claimed or dead, now + whole.parse(lease))
      record_attempts(id, attempt, token)
      return { now, due, { id, payload, attempt } }
    end
    -- Its payload has been evicted.
    redis.call('ZREM', stage, member)
    forget(id)
  end
  return { now, now, false }
end

-- Undoes a claim whose job reached no worker.
steps.unclaim = leased(function(job, due)
  job.attempts = job.attempts - 1
  return give_back(job, waiting, due)
end)

steps.complete = leased(function(job)
  redis.call('ZREM', job.stage, job.member)
  forget(job.id)
  return true
end)

steps.retry = leased(function(job, backoff)
  if job.stage == dead then
    return give_back(job, dead, now)
  end
  return give_back(job, waiting, now + backoff)
end)

steps.bury = leased(function(job)
  return give_back(job, dead, now)
end)

steps.renew = leased(function(job, lease)
  announce(job.stage, now + lease)
  move(job, job.stage, now + lease)
  return true
end)

steps.cancel = function(id)
  if redis.call('HEXISTS', payloads, id) == 0 then
    return false
  end
  local member = member_of(id)
  for _, stage in ipairs({ waiting, claimed, dead }) do
    redis.call('ZREM', stage, member)
  end
  forget(id)
  return true
end

steps.revive = function(id)
  local member = member_of(id)
  local death = redis.call('HEXISTS', payloads, id) == 1 and time_in(dead, member)
  if not death or death > now then
    return false
  end
  give_back({ id = id, member = member, stage = dead, attempts = 0 }, waiting, now)
  return true
end

steps.dead_letters = function(count)
  local found =
    redis.call('ZRANGEBYSCORE', dead, '-inf', whole.digits(now), 'WITHSCORES', 'LIMIT', 0, count)
  local letters = {}
  for i = 1, #found, 2 do
    local id = string.sub(found[i], ARRIVAL_DIGITS + 1)
    local payload, tries = redis.call('HGET', payloads, id), attempts_of(id)
    if payload then
      local death = whole.parse(found[i + 1]) + clock.offset_millis
      letters[#letters + 1] = { id, payload, tries, math.max(death, 0) }
    end
  end
  return letters
end

steps.counts = function()
  local splits = {}
  for i, stage in ipairs({ waiting, claimed, dead }) do
    local come = redis.call('ZCOUNT', stage, '-inf', whole.digits(now))
    splits[i] = { come, redis.call('ZCARD', stage) - come }
  end
  return splits
end

return ARGV[3] == 'check' and require('eviction').refusal() or steps[ARGV[1]](unpack(ARGV, 4))
