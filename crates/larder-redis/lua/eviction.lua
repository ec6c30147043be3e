-- What a server that is out of memory does with keys that have no deadline.
local eviction = {}

-- An error reply if the server may evict any key. One that will not tell is given the benefit of
-- the doubt, since many users may not call `INFO`.
---@return table?
function eviction.refusal()
  local info = redis.pcall('INFO', 'memory')
  local policy = type(info) == 'string' and string.match(info, 'maxmemory_policy:(allkeys%S*)')
  return policy and redis.error_reply('EVICTS ' .. policy) or nil
end

return eviction
