-- Steps that must go on when the server is out of memory.
local memory = {}

-- Lets the rest of the script pass the server's limit. Redis allows that after any write that needs
-- no memory, such as `command`, even if it changes nothing. A store of Larder has to be asked.
---@param command string
---@param ... string
function memory.waive_limit(command, ...)
  if redis.allow_oom then
    redis.allow_oom()
  end
  redis.call(command, ...)
end

return memory
