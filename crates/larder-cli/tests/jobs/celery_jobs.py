"""Runs Celery's jobs on the server at REDIS_URL, with results in database 1. See scripts/jobs."""

import os
import subprocess
import sys
import time

import redis
from celery import Celery, chain, chord

PATIENCE_SECONDS = 60
URL = os.environ["REDIS_URL"]
app = Celery("celery_jobs", broker=f"{URL}/0", backend=f"{URL}/1")


@app.task
def add(a, b):
    return a + b


@app.task
def total(terms):
    return sum(terms)


@app.task
def now():
    return time.time()


@app.task(bind=True)
def flaky(self, retries):
    if self.request.retries < 2:
        raise self.retry(exc=ValueError("not yet"), countdown=0.2, max_retries=retries)
    return self.request.retries + 1


def check():
    plain = add.delay(2, 3)
    assert plain.get(PATIENCE_SECONDS) == 5
    key = f"celery-task-meta-{plain.id}"
    assert [redis.Redis.from_url(f"{URL}/{db}").exists(key) for db in (0, 1)] == [0, 1]
    print("plain")

    start = time.time()
    assert now.apply_async(countdown=1).get(PATIENCE_SECONDS) >= start + 1
    print("delayed")

    assert flaky.delay(2).get(PATIENCE_SECONDS) == 3
    hopeless = flaky.delay(1)
    assert isinstance(hopeless.get(PATIENCE_SECONDS, propagate=False), ValueError)
    assert hopeless.state == "FAILURE"
    print("retried")

    assert chain(add.s(1, 2), add.s(10), add.s(100))().get(PATIENCE_SECONDS) == 113
    assert chord([add.s(n, n) for n in range(10)])(total.s()).get(PATIENCE_SECONDS) == 90
    print("dependent")

    assert len(app.control.ping(timeout=PATIENCE_SECONDS, limit=1)) == 1


if __name__ == "__main__":
    command = [sys.executable, "-m", "celery", "--quiet", "--app=celery_jobs", "worker"]
    worker = subprocess.Popen([*command, "--concurrency=2", "--task-events"])
    try:
        check()
    finally:
        worker.terminate()
    assert worker.wait(PATIENCE_SECONDS) == 0
