-- Runs the command ARGV[1] on a full server, which lets a script go on once it has tried a write.
redis.pcall('LTRIM', KEYS[1], 0, -1)
return redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))
