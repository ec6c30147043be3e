"""Runs RQ's jobs on the server at REDIS_URL. See scripts/jobs."""

import os
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

from redis import Redis
from rq import Queue, Retry, Worker, get_current_job

PATIENCE_SECONDS = 60
URL = os.environ["REDIS_URL"]


def add(a, b):
    return a + b


def total():
    return sum(job.return_value() for job in get_current_job().fetch_dependencies())


def flaky():
    job = get_current_job()
    attempt = job.connection.incr(f"attempts:{job.id}")
    if attempt < 3:
        raise ValueError("not yet")
    return attempt


def ended(job):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while job.get_status() not in ("finished", "failed"):
        assert time.monotonic() < deadline, job.get_status()
        time.sleep(0.05)
    return job


def check(queue):
    assert ended(queue.enqueue("rq_jobs.add", 2, 3)).return_value() == 5
    print("plain")

    start = time.time()
    delayed = queue.enqueue_in(timedelta(seconds=3), "time.time")
    assert delayed in queue.scheduled_job_registry
    # RQ schedules in whole seconds.
    assert ended(delayed).return_value() >= start + 2
    print("delayed")

    retried = queue.enqueue("rq_jobs.flaky", retry=Retry(max=2, interval=[0, 1]))
    assert ended(retried).return_value() == 3
    hopeless = ended(queue.enqueue("rq_jobs.flaky", retry=Retry(max=1)))
    assert hopeless in queue.failed_job_registry
    assert "not yet" in hopeless.latest_result().exc_string
    print("retried")

    parts = [queue.enqueue_in(timedelta(seconds=2), "rq_jobs.add", n, n) for n in (1, 10)]
    dependent = queue.enqueue("rq_jobs.total", depends_on=parts)
    assert dependent.get_status() == "deferred"
    assert ended(dependent).return_value() == 22
    print("dependent")

    [worker] = Worker.all(queue=queue)
    assert worker.successful_job_count >= 5 and worker.total_working_time > 0


if __name__ == "__main__":
    program = Path(sys.executable).with_name("rq")
    worker = subprocess.Popen([program, "worker", "--quiet", "--with-scheduler", "--url", URL])
    try:
        check(Queue(connection=Redis.from_url(URL)))
    finally:
        worker.terminate()
    assert worker.wait(PATIENCE_SECONDS) == 0
