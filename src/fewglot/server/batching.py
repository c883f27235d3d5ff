"""Dynamic batching: queued requests share one model call. A single client never waits."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

MAX_QUEUED_REQUESTS, MAX_QUEUED_CHARACTERS = 64, 2_000_000
_MAX_BATCH_CHARACTERS = 20_000
_BATCH_TIMEOUT_SECONDS = 0.005
"""How long to wait for the next requests of clients that have just had a response."""


class QueueFullError(Exception):
    """The queue has reached `MAX_QUEUED_REQUESTS` or `MAX_QUEUED_CHARACTERS`."""


@dataclass(eq=False)
class _Job:
    """A queued request. Jobs with equal `batch_key` may be batched."""

    batch_key: Hashable
    handler: Callable[[Sequence[Any]], Sequence[Any]]
    item: Any
    size: int
    future: asyncio.Future[Any]


class RequestBatcher:
    """One model's request queue and worker threads. Use it from the event loop's thread only."""

    def __init__(self, worker_count: int) -> None:
        self._executor, self._idle_worker_count = ThreadPoolExecutor(worker_count), worker_count
        self._worker_count, self._pending_count = worker_count, 0
        self._expected_batch_size = 1
        """The number of pending requests per worker when the last batch completed."""
        self._timer: asyncio.TimerHandle | None = None
        self._queue: list[_Job] = []

    async def submit_job[T, R](
        self, batch_key: Hashable, handler: Callable[[Sequence[T]], Sequence[R]], item: T, size: int
    ) -> R:
        """Queue `item`, of `size` characters, and return its result, or raise `QueueFullError`.

        `handler` maps a batch of items to their results. Jobs with equal `batch_key` may share one
        call.
        """
        queued_size = sum(job.size for job in self._queue)
        if len(self._queue) >= MAX_QUEUED_REQUESTS or queued_size + size > MAX_QUEUED_CHARACTERS:
            raise QueueFullError
        future: asyncio.Future[R] = asyncio.get_running_loop().create_future()
        self._queue.append(_Job(batch_key, handler, item, size, future))
        self._pending_count += 1
        self._dispatch_batches()
        return await future

    def _dispatch_batches(self) -> None:
        """Give each idle worker a batch, once the queue has the expected number of jobs."""
        while self._idle_worker_count and len(self._queue) >= self._expected_batch_size:
            oldest_job = self._queue.pop(0)
            batch, size = [oldest_job], oldest_job.size
            for job in [job for job in self._queue if job.batch_key == oldest_job.batch_key]:
                if size + job.size <= _MAX_BATCH_CHARACTERS:
                    self._queue.remove(job)
                    batch.append(job)
                    size += job.size
            self._idle_worker_count -= 1
            self._executor.submit(self._run_batch, batch, asyncio.get_running_loop())

    def _set_expected_batch_size(self, job_count: int) -> None:
        """Dispatch when `job_count` jobs are queued, or after the timeout at the latest."""
        if self._timer:
            self._timer.cancel()
        if job_count > 1:
            self._timer = asyncio.get_running_loop().call_later(
                _BATCH_TIMEOUT_SECONDS, self._set_expected_batch_size, 1
            )
        self._expected_batch_size = job_count
        self._dispatch_batches()

    def _run_batch(self, batch: list[_Job], loop: asyncio.AbstractEventLoop) -> None:
        loop.call_soon_threadsafe(self._complete_batch, batch, _compute_results(batch))

    def _complete_batch(self, batch: list[_Job], results: Sequence[Any]) -> None:
        self._idle_worker_count += 1
        self._set_expected_batch_size(max(1, self._pending_count // self._worker_count))
        self._pending_count -= len(batch)
        for job, result in zip(batch, results, strict=True):
            if not job.future.done():
                is_failure = isinstance(result, Exception)
                (job.future.set_exception if is_failure else job.future.set_result)(result)


def _compute_results(batch: list[_Job]) -> Sequence[Any]:
    """Return each job's result or exception. A failed batch is retried one job at a time."""
    try:
        return batch[0].handler([job.item for job in batch])
    except Exception as error:
        return [error] if len(batch) == 1 else [_compute_results([job])[0] for job in batch]
