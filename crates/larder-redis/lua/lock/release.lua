-- Removes an entry, and answers whether it was still there.
local roster = require('lock/roster')
roster.waive_memory_limit()
if not roster.remove(ARGV[1]) then
  return 0
end
roster.set_expiry()
roster.wake_waiters()
return 1
