-- `SINTERCARD` and `ZINTERCARD` before Redis 7.0, without their limit.
if ARGV[1] == 'SINTERCARD' then
  return #redis.call('SINTER', unpack(KEYS))
end
return #redis.call('ZINTER', #KEYS, unpack(KEYS))
