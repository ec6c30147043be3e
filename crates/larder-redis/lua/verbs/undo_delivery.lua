-- Undoes the delivery of the entries from ARGV[4] on, and answers whether their group has them back.
-- It cannot once it has delivered later ones. They then stay pending for the consumer, as never
-- delivered and idle since 1970, which is how `deliver_again` knows them.
local key, group, consumer, id_before = KEYS[1], ARGV[1], ARGV[2], ARGV[3]

---@type table<string, any>
local facts = {}
---@type any[][]
local groups = redis.call('XINFO', 'GROUPS', key)
for _, fields in ipairs(groups) do
  if fields[2] == group then
    for index = 1, #fields, 2 do
      facts[fields[index]] = fields[index + 1]
    end
  end
end

if facts['last-delivered-id'] ~= ARGV[#ARGV] then
  for index = 4, #ARGV do
    redis.call('XCLAIM', key, group, consumer, 0, ARGV[index], 'TIME', 1, 'RETRYCOUNT', 0, 'JUSTID')
  end
  return 0
end

for index = 4, #ARGV do
  redis.call('XACK', key, group, ARGV[index])
end
if facts['entries-read'] then
  local read = string.format('%.0f', math.max(facts['entries-read'] - (#ARGV - 3), 0))
  redis.call('XGROUP', 'SETID', key, group, id_before, 'ENTRIESREAD', read)
else
  redis.call('XGROUP', 'SETID', key, group, id_before)
end
return 1
