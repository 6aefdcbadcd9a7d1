"""Admission of requests, the worker threads, and the one thread that folds."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from threading import Event

import anyio
from starlette.types import Receive

from shiftfold.core.data.errors import InputError
from shiftfold.plugin.jobs import PROTOCOL_JOBS
from shiftfold.plugin.request import Request

MAX_PENDING = 32  # being received, queued or processed
WORKER_COUNT = 2  # so that one long search does not block the rest

# Takes the description of a step and the completed percentage.
type ProgressSender = Callable[[str, int], Coroutine[None, None, None]]


class Scheduler:
    """A fold takes minutes, so it has a thread of its own and never occupies a worker."""

    def __init__(self) -> None:
        self._pending_count = 0
        self._workers = anyio.CapacityLimiter(WORKER_COUNT)
        self._fold_thread = anyio.CapacityLimiter(1)
        self._fold_stop = Event()  # of the latest fold; set once it has ended or its client has disconnected
        self._fold_stop.set()

    @contextmanager
    def admit_request(self) -> Iterator[None]:
        if self._pending_count >= MAX_PENDING:
            raise InputError("busy", f"the service already has {MAX_PENDING} pending requests; try again in a moment")
        self._pending_count += 1
        try:
            yield
        finally:
            self._pending_count -= 1

    async def run_in_worker[Result](self, task: Callable[[], Result]) -> Result:
        return await anyio.to_thread.run_sync(task, limiter=self._workers)

    async def run_request[Result](
        self,
        respond: Callable[[Request], Result],
        request: Request,
        receive: Receive,
        send_progress: ProgressSender | None = None,
    ) -> Result:
        """Return `respond(request)`. A fold is cancelled when `receive` reports that the client has disconnected.

        While another fold runs this raises `busy`, unless that one is cancelled and only finishing its current task.
        """
        if not request.is_job_requested(PROTOCOL_JOBS["fold"]):
            return await self.run_in_worker(partial(respond, request))
        if not self._fold_stop.is_set():
            raise InputError("busy", "the service folds one structure at a time; try again when that fold has ended")
        self._fold_stop = stop = Event()
        on_progress = _ProgressReporter(stop, send_progress)

        def run_fold() -> Result:
            on_progress("reading the inputs", 0.0)
            return respond(replace(request, on_progress=on_progress))

        watcher = asyncio.create_task(_set_on_disconnect(receive, stop))
        try:
            return await anyio.to_thread.run_sync(run_fold, limiter=self._fold_thread)
        finally:
            stop.set()
            watcher.cancel()


class _ProgressReporter:
    """The progress callback of a fold. It runs in the fold's thread, and cancels the fold by raising."""

    def __init__(self, stop: Event, send_progress: ProgressSender | None) -> None:
        self._stop, self._send_progress = stop, send_progress
        self._last_progress = ("", 0)

    def __call__(self, description: str, fraction: float) -> None:
        if self._stop.is_set():
            raise InputError("cancelled", "the fold was cancelled, because its client disconnected")
        progress = (description, int(100 * fraction))
        if self._send_progress and progress != self._last_progress:
            self._last_progress = progress
            anyio.from_thread.run(self._send_progress, *progress)


async def _set_on_disconnect(receive: Receive, stop: Event) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    stop.set()
