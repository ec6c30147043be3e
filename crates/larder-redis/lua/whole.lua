-- Whole numbers, which Lua holds exactly up to 2^53.
local whole = { MAX = 2 ^ 53 }

-- Lua's own conversion to text keeps only 14 digits.
---@param number number
---@return string
function whole.digits(number)
  return string.format('%.0f', number)
end

-- Ends the script with an error reply. Redis 6 loses one that is a table, and later ones put `ERR`
-- before one that is not.
---@param text string
function whole.fail(text)
  error(redis.REDIS_VERSION and { err = text } or text, 0)
end

---@param text string?
---@return number
function whole.parse(text)
  local number = tonumber(text)
  if not number then
    whole.fail('WRONGTYPE the key holds foreign data')
  end
  return number or 0
end

---@param first number
---@param second number
---@param third number
---@return string
function whole.join(first, second, third)
  return string.format('%.0f:%.0f:%.0f', first, second, third)
end

---@param text string What `join` gave.
---@return number, number, number
function whole.split(text)
  local first, second, third = string.match(text, '^(%d+):(%d+):(%d+)$')
  return whole.parse(first), whole.parse(second), whole.parse(third)
end

return whole
