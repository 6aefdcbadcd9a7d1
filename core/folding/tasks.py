"""`TaskRunner`: independent, seeded tasks on all cores, with progress. Results do not depend on the number of cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

# Takes a step's description and the completed fraction of the calculation. Raising an exception cancels it.
type ProgressCallback = Callable[[str, float], None]


class TaskRunner:
    def __init__(self, seed: int, thread_count: int | None = None, on_progress: ProgressCallback | None = None) -> None:
        self._seeds = np.random.SeedSequence(seed)
        self._thread_count = thread_count or os.process_cpu_count() or 1
        self._on_progress = on_progress
        self._description, self._completed_fraction, self._step_end_fraction = "", 0.0, 0.0

    def begin_step(self, description: str, end_fraction: float) -> None:
        """Start a step that ends when `end_fraction` of the calculation is complete."""
        self._description, self._completed_fraction = description, self._step_end_fraction
        self._step_end_fraction = end_fraction
        self._report_progress()

    def create_subrunner(self, description: str, end_fraction: float) -> TaskRunner:
        """Begin a step, and return a runner whose whole calculation is that step."""
        self.begin_step(description, end_fraction)
        start_fraction = self._completed_fraction

        def report_progress(_: str, fraction: float) -> None:
            self._completed_fraction = start_fraction + fraction * (end_fraction - start_fraction)
            self._report_progress()

        return TaskRunner(int(self._seeds.spawn(1)[0].generate_state(1)[0]), self._thread_count, report_progress)

    def run_tasks[Item, Result](
        self, task: Callable[[Item, np.random.Generator], Result], items: Sequence[Item], step_fraction: float = 1.0
    ) -> list[Result]:
        """Return `task` of each item and its own generator. They make up `step_fraction` of the rest of the step."""
        generators = map(np.random.default_rng, self._seeds.spawn(len(items)))
        increment = step_fraction * (self._step_end_fraction - self._completed_fraction) / max(len(items), 1)
        results = []
        pool = ThreadPoolExecutor(self._thread_count)  # the kernels release the GIL
        try:
            for result in pool.map(task, items, generators):
                results.append(result)
                self._completed_fraction += increment
                self._report_progress()
        finally:
            pool.shutdown(cancel_futures=True)
        return results

    def _report_progress(self) -> None:
        if self._on_progress:
            self._on_progress(self._description, min(self._completed_fraction, 1.0))
