-- The server's time. Durations run on `millis` and `micros`, which are steady in a store of Larder.
-- Redis has only the date.
if not redis.REDIS_VERSION then
  -- Redis 6 can be set to replicate a script's text, and then refuses a write after `TIME`.
  redis.replicate_commands()
end
local time = redis.call('TIME')

---@type number
local date_micros = time[1] * 1000000 + time[2]
local date_millis, steady = math.floor(date_micros / 1000), redis.steady_millis

local clock = {
  micros = steady and steady * 1000 or date_micros,
  millis = steady or date_millis,
  date_millis = date_millis,
  -- How far the date is ahead of `millis`.
  offset_millis = steady and date_millis - steady or 0,
}

-- A store would keep a deadline that it is given as a date with that date.
---@param key string
---@param millis number
function clock.expire_at(key, millis)
  if steady then
    redis.call('PEXPIRE', key, string.format('%.0f', millis - steady))
  else
    redis.call('PEXPIREAT', key, string.format('%.0f', millis))
  end
end

return clock
