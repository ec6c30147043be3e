-- KEYS[1] holds a leaderboard's seasons as `<current>:<oldest>`, and is missing until they are first
-- used. If it still says ARGV[1], this makes it say ARGV[2], drops the boards in the rest of KEYS, and
-- answers 1.
if (redis.call('GET', KEYS[1]) or '1:1') ~= ARGV[1] then
  return 0
end
if #KEYS > 1 then
  require('memory').waive_limit('UNLINK', unpack(KEYS, 2))
end
redis.call('SET', KEYS[1], ARGV[2])
return 1
