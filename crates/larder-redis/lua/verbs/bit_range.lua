-- `BITCOUNT` and `BITPOS` over a range of bits before Redis 7.0, which has only ranges of bytes.
-- ARGV is the bit to find, unless it is to count, and then the first and the last index. It answers
-- with whether the key exists, its length in bytes, and the result.
local key, wanted = KEYS[1], #ARGV == 3 and tonumber(ARGV[1]) or nil
---@type number
local bits = redis.call('STRLEN', key) * 8

---@param index string
---@return number
local function offset_at(index)
  local offset = tonumber(index) or 0
  return math.max(offset < 0 and offset + bits or offset, 0)
end

---@param result number
---@return table
local function answer(result)
  return { redis.call('EXISTS', key), bits / 8, result }
end

local offset = offset_at(ARGV[#ARGV - 1])
local stop = math.min(offset_at(ARGV[#ARGV]) + 1, bits)
local count = 0
while offset < stop do
  local bytes = offset % 8 == 0 and math.floor((stop - offset) / 8) or 0
  local first, last = offset / 8, offset / 8 + bytes - 1
  if bytes > 0 and wanted then
    ---@type number
    local found = redis.call('BITPOS', key, wanted, first, last)
    if found >= 0 then
      return answer(found)
    end
  elseif bytes > 0 then
    count = count + redis.call('BITCOUNT', key, first, last)
  else
    ---@type number
    local value = redis.call('GETBIT', key, offset)
    if value == wanted then
      return answer(offset)
    end
    count = count + value
  end
  offset = offset + math.max(bytes * 8, 1)
end
return answer(wanted and -1 or count)
