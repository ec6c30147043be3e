-- `XCLAIM` as it is since Redis 7.0, where an entry that the stream has lost stops being pending.
local key, group, consumer, min_idle = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
-- This fails if the group is missing.
redis.call('XPENDING', key, group, '-', '+', 0)

local entries = {}
for index = 4, #ARGV do
  local id = ARGV[index]
  if #redis.call('XRANGE', key, id, id) == 0 then
    redis.call('XACK', key, group, id)
  else
    ---@type table?
    local entry = redis.call('XCLAIM', key, group, consumer, min_idle, id)[1]
    entries[#entries + 1] = entry
  end
end
return entries
