-- Answers with the server's time in milliseconds, the leaderboard's settings from KEYS[1], and its
-- seasons from KEYS[2] if that is given.
local seasons = KEYS[2] and redis.call('GET', KEYS[2]) or false
return { require('clock').date_millis, redis.call('GET', KEYS[1]), seasons }
