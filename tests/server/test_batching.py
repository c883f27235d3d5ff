import asyncio
import threading

import pytest

from fewglot import UserError
from fewglot.server.app import _handle_user_error
from fewglot.server.batching import (
    MAX_QUEUED_CHARACTERS,
    MAX_QUEUED_REQUESTS,
    QueueFullError,
    RequestBatcher,
)


def submit_while_worker_is_blocked(jobs):
    """Submit `jobs` while the only worker is blocked. Return results, rejection flags, batches."""
    batches, unblock_worker = [], threading.Event()

    def double_items(items):
        unblock_worker.wait()
        batches.append(list(items))
        if "bad" in items:
            raise UserError("bad")
        return [2 * item for item in items]

    async def submit_jobs():
        batcher = RequestBatcher(worker_count=1)
        submissions = [
            batcher.submit_job(key, double_items, item, size)
            for key, item, size in [(0, 0, 1), *jobs]
        ]
        tasks = [asyncio.create_task(submission) for submission in submissions]
        await asyncio.sleep(0)
        rejected = [task.done() for task in tasks]
        unblock_worker.set()
        return (await asyncio.gather(*tasks, return_exceptions=True))[1:], rejected[1:], batches[1:]

    return asyncio.run(submit_jobs())


def test_queued_jobs_with_the_same_key_are_batched():
    jobs = [("a", 1, 1), ("b", 2, 1), ("a", 3, 1), ("a", 4, 50_000)]
    assert submit_while_worker_is_blocked(jobs)[::2] == ([2, 4, 6, 8], [[1, 3], [2], [4]])


def test_exception_fails_only_the_job_that_raised_it():
    first, failed, last = submit_while_worker_is_blocked(
        [("a", item, 1) for item in (1, "bad", 3)]
    )[0]
    assert (first, type(failed), last) == (2, UserError, 6)


@pytest.mark.parametrize(
    ("job_count", "size"), [(MAX_QUEUED_REQUESTS, 1), (4, MAX_QUEUED_CHARACTERS // 4)]
)
def test_full_queue_returns_429_immediately(job_count, size):
    results, rejected, _ = submit_while_worker_is_blocked([("a", 1, size)] * (job_count + 1))
    assert rejected == [False] * job_count + [True] and results[:-1] == [2] * job_count
    assert isinstance(results[-1], QueueFullError)
    response = asyncio.run(_handle_user_error(None, results[-1]))
    assert (response.status_code, response.headers["Retry-After"]) == (429, "1")
