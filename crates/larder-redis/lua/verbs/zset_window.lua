-- Reads, removes or stores a part of a range of a sorted set, in O(log n) time however much it skips.
-- KEYS are the set and, to store, the target.
local whole = require('whole')
local key, verb, kind, low, high = KEYS[1], ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local is_reversed, skip, take = ARGV[5] == 'REV', whole.parse(ARGV[6]), whole.parse(ARGV[7])
---@type number
local total = redis.call('ZCARD', key)

---@param index string
---@return number
local function rank_at(index)
  local rank = whole.parse(index)
  return rank < 0 and rank + total or rank
end

-- The range is from `start` to before `stop`, counted in the direction of travel.
---@type number, number
local start, stop
if kind == 'BYINDEX' then
  start, stop = math.max(rank_at(low), 0), math.min(rank_at(high) + 1, total)
else
  local count = kind == 'BYSCORE' and 'ZCOUNT' or 'ZLEXCOUNT'
  local from_low = redis.call(count, key, low, kind == 'BYSCORE' and '+inf' or '+')
  local len = redis.call(count, key, low, high)
  start = is_reversed and from_low - len or total - from_low
  stop = start + len
end
start = start + skip
stop = math.min(stop, start + take)

local first, last = '1', '0'
if start < stop and is_reversed then
  first, last = whole.digits(total - stop), whole.digits(total - start - 1)
elseif start < stop then
  first, last = whole.digits(start), whole.digits(stop - 1)
end

if verb == 'remove' then
  return redis.call('ZREMRANGEBYRANK', key, first, last)
elseif verb == 'store' then
  return redis.call('ZRANGESTORE', KEYS[2], key, first, last)
end
return redis.call('ZRANGE', key, first, last, 'WITHSCORES')
