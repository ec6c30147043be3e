-- `SCAN` names no key, so only as a script can it be sent to a chosen node of a cluster.
return redis.call('SCAN', ARGV[1], 'MATCH', ARGV[2], 'COUNT', 1000)
