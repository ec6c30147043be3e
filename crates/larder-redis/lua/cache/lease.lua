-- Every step of the lease on a load. ARGV[1] names one, ARGV[2] is the lease's token, and the rest
-- are its arguments. KEYS are the lease and, for the steps that need it, the value.
local whole = require('whole')
local lease, value, token = KEYS[1], KEYS[2], ARGV[2]
local holder = redis.call('GET', lease)

---@type table<string, fun(...: string): any>
local steps = {}

-- Gives whether the lease is granted, and otherwise a value that may be served.
steps.claim = function(term, fresh_above, servable_above, absent, unreadable)
  local bytes, left = redis.call('GET', value), redis.call('PTTL', value)
  if bytes == unreadable then
    bytes = false
  end
  if bytes and (bytes == absent or left < 0 or left > whole.parse(fresh_above)) then
    return { 0, bytes }
  end
  if not holder or holder == token then
    redis.call('SET', lease, token, 'PX', term)
    return { 1, false }
  end
  return { 0, left > whole.parse(servable_above) and bytes }
end

-- The value goes first: once a script has written, Redis no longer holds it to its memory limit.
steps.keep = function(...)
  if holder ~= token then
    return 0
  end
  redis.call(... and 'SET' or 'DEL', value, ...)
  return redis.call('DEL', lease)
end

steps.renew = function(term)
  return holder == token and redis.call('PEXPIRE', lease, term) or 0
end

steps.release = function()
  return holder == token and redis.call('DEL', lease) or 0
end

return steps[ARGV[1]](unpack(ARGV, 3))
