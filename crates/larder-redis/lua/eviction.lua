-- What a server that is out of memory does with keys that have no deadline.
local eviction = {}

---@type any
local info

-- A server that will not tell is given the benefit of the doubt, since many users may not call `INFO`.
---@param kind string
---@return string? policy The server's, if it is of that kind.
local function policy_of(kind)
  info = info or redis.pcall('INFO', 'memory')
  return type(info) == 'string' and string.match(info, 'maxmemory_policy:(' .. kind .. '%S*)') or nil
end

-- An error reply if the server may evict any key.
---@return table?
function eviction.refusal()
  local policy = policy_of('allkeys')
  return policy and redis.error_reply('EVICTS ' .. policy) or nil
end

-- Whether it may evict the keys that have a deadline, and no others.
---@return boolean
function eviction.is_volatile()
  return policy_of('volatile') ~= nil
end

-- Whether it may evict keys that have no deadline, or will not tell.
---@param reach string `any` or `some` from a store of Larder, which tells a script no policy.
---@return boolean
function eviction.may_take_any_key(reach)
  if reach ~= '' then
    return reach == 'any'
  end
  return policy_of('allkeys') ~= nil or type(info) ~= 'string'
end

return eviction
