-- The server's time since 1970.
local time = redis.call('TIME')

---@type number
local micros = time[1] * 1000000 + time[2]

return { micros = micros, millis = math.floor(micros / 1000) }
