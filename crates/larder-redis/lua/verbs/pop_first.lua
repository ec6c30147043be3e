-- `LMPOP` and `ZMPOP` before Redis 7.0: runs the pop ARGV[1] on the first of KEYS that has anything.
for _, key in ipairs(KEYS) do
  ---@type string[]|false
  local taken = redis.call(ARGV[1], key, ARGV[2])
  if taken and #taken > 0 then
    return { key, taken }
  end
end
return false
