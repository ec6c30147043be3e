-- Gives `entry` a whole lease again, and answers whether it was still there.
--
-- `agreed`, unless it is 0, is the fencing token that its holder chose among several servers' own.
local whole, roster = require('whole'), require('lock/roster')
local entry, lease, agreed = ARGV[1], whole.parse(ARGV[2]), whole.parse(ARGV[4])
if not roster.contains(entry) then
  return 0
end
roster.waive_memory_limit()
if agreed > 0 then
  roster.set_token('last', math.max(roster.token('last'), agreed))
  if string.sub(entry, 1, 1) == 'w' then
    roster.set_token('writer', agreed)
  end
end
roster.put(entry, lease)
roster.set_expiry()
return 1
