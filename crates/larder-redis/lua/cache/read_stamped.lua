-- Answers with the value KEYS[1], whether the stamp KEYS[2] is its own, and how long it lives.
local bytes, left = redis.call('GET', KEYS[1]), redis.call('PTTL', KEYS[1])
return { bytes, bytes and require('cache/stamp').fits(KEYS[2], bytes, left), left }
