"""Drives the server on the given port with redis-py, in the given protocol."""

import sys

import redis

client = redis.Redis("127.0.0.1", int(sys.argv[1]), protocol=int(sys.argv[2]))

with client.lock("lock", timeout=60) as lock:
    assert not client.lock("lock").acquire(blocking=False)
    assert lock.extend(60) and lock.reacquire() and lock.owned()
assert not lock.locked()

for transaction, start in ((True, 1), (False, 1001)):
    pipeline = client.pipeline(transaction=transaction)
    for _ in range(1000):
        pipeline.incr("count")
    assert pipeline.execute() == list(range(start, start + 1000))
