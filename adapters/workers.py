"""Parallel processing of a batch, with results in input order."""

import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import Options

_PREFETCH_PER_WORKER = 8  # items submitted ahead for each worker, which bounds the memory of pending results
_MIN_ITEMS_PER_WORKER = 4  # items

_worker_function: Callable[[Any], Any]  # set once in each worker process, so that it is not pickled with every item


def choose_worker_count(sources: Sequence[str], options: Options, requested_count: int | None) -> int:
    """Return the number of worker processes for `sources`."""
    if "-" in sources:
        return 1  # workers have no standard input
    if requested_count:
        return requested_count
    if options.language_model or options.language_model_path:
        return 1  # each would load the model
    return max(1, min(os.process_cpu_count() or 1, len(sources) // _MIN_ITEMS_PER_WORKER))


def _start_worker(function: Callable[[Any], Any]) -> None:
    """Store `function`, ignore SIGINT, which the parent handles, and exit when the parent does."""
    import multiprocessing
    import threading

    global _worker_function
    _worker_function = function

    def watch_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch_parent, daemon=True).start()


def _call_worker_function(item: object) -> Any:
    return _worker_function(item)


@contextmanager
def map_in_order[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], worker_count: int
) -> Iterator[Iterator[Result]]:
    """Provide `map(function, items)` on `worker_count` processes, which have started when the context is entered."""
    if worker_count == 1 or len(items) <= 1:
        yield map(function, items)
        return
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    # A forked worker inherits the imported modules. With Python's default, forkserver, each imports them again.
    context = get_context("fork" if sys.platform == "linux" else None)
    pool = ProcessPoolExecutor(min(worker_count, len(items)), context, initializer=_start_worker, initargs=(function,))
    futures = (pool.submit(_call_worker_function, item) for item in items)

    def iter_results() -> Iterator[Result]:
        while pending:
            yield pending.popleft().result()
            pending.extend(islice(futures, 1))

    try:
        pending = deque(islice(futures, _PREFETCH_PER_WORKER * worker_count))
        yield iter_results()
    except BrokenProcessPool:
        raise InputError(
            "worker_died", t"a worker was killed, perhaps for lack of memory; try fewer {'jobs':option}"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)
