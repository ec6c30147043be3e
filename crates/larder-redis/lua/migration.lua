-- While a slot migrates, its old node refuses every command on a key that it lacks, even if the
-- script has only just emptied that key. So a script adds before it removes, or else uses these.
local migration = {}

-- `redis.call` for a read of one key, which gives nil if the key is gone and may not be named.
---@param command string
---@param ... string|number
---@return any
function migration.read(command, ...)
  local reply = redis.pcall(command, ...)
  local refusal = type(reply) == 'table' and reply.err
  if not refusal then
    return reply
  elseif string.find(refusal, 'non local key') or string.find(refusal, 'during rehashing') then
    return nil
  end
  -- Each version raises an error in a form of its own.
  return redis.call(command, ...)
end

-- Has the caller send the script again if `key` may no longer be named. So far the script must only
-- have removed what had run out.
---@param key string
function migration.retry_if_gone(key)
  if not migration.read('EXISTS', key) then
    require('whole').fail('TRYAGAIN Multiple keys request during rehashing of slot')
  end
end

return migration
