-- Every write of a cache's entry, and every step of the lease on its load. ARGV[1] names one,
-- ARGV[2] is the caller's token, and the rest are its arguments. KEYS are the lease and, for the
-- steps that need them, the value, its stamp, and the key that remembers a miss of an adopted one.
--
-- The lease is `<threshold>:<token>:<token>...`, with a token for each load that may be stored. The
-- last has the key to itself while the lease has more than `threshold` milliseconds to live. A
-- renewal adds as much to the one as to the other, so it keeps no one out for longer.
local whole, memory, stamps = require('whole'), require('memory'), require('cache/stamp')
local lease, value, token = KEYS[1], KEYS[2], ARGV[2]

---@type string?, string?
local stamp, absence
for i = 3, #KEYS do
  if string.sub(KEYS[i], -#':stamp') == ':stamp' then
    stamp = KEYS[i]
  else
    absence = KEYS[i]
  end
end

-- Of more loads than this, the oldest and the newest are kept.
local MOST_LOADS = 64

---@class Loads
---@field tokens string[]
---@field own integer? Where the caller's token is.
---@field left number How long the lease lives.
---@field exclusive number How much longer the last load keeps others out.

---@return Loads
local function read()
  local text, left = redis.call('GET', lease), redis.call('PTTL', lease)
  local threshold, rest = string.match(text or '', '^(%d+):(.*)$')
  local exclusive = threshold and math.max(left - whole.parse(threshold), 0) or 0
  local loads = { tokens = {}, left = left, exclusive = exclusive }
  for other in string.gmatch(rest or '', '[^:]+') do
    table.insert(loads.tokens, other)
    loads.own = other == token and #loads.tokens or loads.own
  end
  return loads
end

---@param loads Loads
local function write(loads)
  local threshold = whole.digits(math.max(loads.left - loads.exclusive, 0))
  local text = threshold .. ':' .. table.concat(loads.tokens, ':')
  redis.call('SET', lease, text, 'PX', whole.digits(math.max(loads.left, 1)))
end

-- Other programs write an adopted key without a look at its lease. So a load notes what it held.
---@param bytes string|false
---@return string
local function fingerprint(bytes)
  return absence and bytes and redis.sha1hex(bytes) or ''
end

---@type table<string, fun(...: string): any>
local steps = {}

-- Gives whether the lease is granted, and then the value's fingerprint or else one that may be served.
steps.claim = function(term, life, fresh_above, servable_above, padding, absent, unreadable)
  local bytes, left = redis.call('GET', value), redis.call('PTTL', value)
  local stored = bytes
  if not bytes and absence and redis.call('EXISTS', absence) == 1 then
    return { 0, absent }
  elseif bytes == unreadable then
    bytes = false
  end
  if bytes then
    local is_young = bytes == absent or left < 0 or left > whole.parse(fresh_above)
    local is_padded = padding ~= '' and string.sub(bytes, -#padding) == padding
    if is_young or not (is_padded or stamp and stamps.fits(stamp, bytes, left)) then
      return { 0, bytes }
    end
  end
  local loads = read()
  if loads.own then
    return { 1, fingerprint(stored) }
  elseif loads.exclusive > 0 then
    return { 0, left > whole.parse(servable_above) and bytes }
  end
  loads.tokens[math.min(#loads.tokens + 1, MOST_LOADS)] = token
  loads.left, loads.exclusive = whole.parse(life), whole.parse(term)
  write(loads)
  return { 1, fingerprint(stored) }
end

-- The value goes first: once a script has written, Redis no longer holds it to its memory limit.
steps.insert = function(bytes, lifetime)
  redis.call('SET', value, bytes, 'PX', lifetime)
  if stamp then
    stamps.put(stamp, bytes, lifetime)
  end
  redis.call('DEL', lease)
  if absence then
    redis.call('DEL', absence)
  end
  return true
end

steps.keep = function(seen, absent, bytes, lifetime)
  if not read().own then
    return false
  end
  local present = absence and fingerprint(redis.call('GET', value)) or ''
  if present ~= '' and present ~= seen then
    redis.call('DEL', lease)
    return false
  elseif absence and bytes == absent then
    redis.call('SET', absence, bytes, 'PX', lifetime)
    redis.call('DEL', unpack(KEYS, 1, #KEYS - 1))
    return true
  elseif bytes then
    return steps.insert(bytes, lifetime)
  end
  redis.call('DEL', unpack(KEYS))
  return true
end

steps.renew = function(life)
  local loads = read()
  if not loads.own then
    return false
  end
  loads.left = math.max(loads.left, whole.parse(life))
  memory.waive_limit('GETEX', lease)
  write(loads)
  return true
end

steps.release = function()
  local loads = read()
  if not loads.own then
    return false
  end
  if #loads.tokens == 1 then
    return redis.call('DEL', lease)
  elseif loads.own == #loads.tokens then
    loads.exclusive = 0
  end
  table.remove(loads.tokens, loads.own)
  memory.waive_limit('GETEX', lease)
  write(loads)
  return true
end

return steps[ARGV[1]](unpack(ARGV, 3))
