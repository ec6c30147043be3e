-- Moves an item back from the list KEYS[2] to KEYS[1], unless someone has taken it meanwhile.
local item, direction, push = ARGV[1], ARGV[2], ARGV[3]
-- A list of one was rotated. Emptied while its slot migrates, it would take no push.
if KEYS[1] == KEYS[2] and redis.call('LLEN', KEYS[1]) == 1 then
  return
end
if redis.call('LREM', KEYS[2], direction, item) == 1 then
  redis.call(push, KEYS[1], item)
end
