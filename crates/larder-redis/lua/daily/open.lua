-- Answers with the server's date in milliseconds, and the settings that KEYS[1] holds.
return { require('clock').date_millis, redis.call('GET', KEYS[1]) }
