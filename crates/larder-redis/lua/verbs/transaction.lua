-- Runs the commands in ARGV, each of which starts with the number of its words.
local replies, index = {}, 1
while index <= #ARGV do
  local last = index + (tonumber(ARGV[index]) or 0)
  table.insert(replies, redis.call(unpack(ARGV, index + 1, last)))
  index = last + 1
end
return replies
