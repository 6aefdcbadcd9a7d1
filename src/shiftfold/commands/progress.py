"""The progress bar of `fold`, and its response to Ctrl-C."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from shiftfold.api.fold import WRITING_STEP

type ProgressCallback = Callable[[str, float], None]

_COMPILING_MESSAGE = "compiling the energy terms (only on the first run)"


@contextmanager
def show_fold_progress() -> Iterator[ProgressCallback]:
    """Yield the job's `on_progress`. The bar appears only on a terminal, once the inputs have been accepted.

    Python's SIGINT handler would wait for compilation, a network or a minimization to return. No file is open during
    the calculation, so the signal's default action ends it instead; while the files are written, it is ignored.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    controls_sigint = is_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    update_bar: ProgressCallback | None = None

    def on_progress(description: str, fraction: float) -> None:
        nonlocal update_bar
        if controls_sigint:
            signal.signal(signal.SIGINT, signal.SIG_IGN if description == WRITING_STEP else signal.SIG_DFL)
        if sys.stderr.isatty():
            update_bar = update_bar or stack.enter_context(_display_bar())
            update_bar(description, fraction)

    with ExitStack() as stack:
        if controls_sigint:
            stack.callback(signal.signal, signal.SIGINT, signal.default_int_handler)
        yield on_progress


@contextmanager
def _display_bar() -> Iterator[ProgressCallback]:
    from numba.core import event
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (BarColumn(30), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}"))
    progress = Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4)
    task_id = progress.add_task("", total=1.0)

    class CompileListener(event.Listener):
        """numba reports a compilation only if its cache lacks the function."""

        def on_start(self, _event: object) -> None:
            progress.update(task_id, description=_COMPILING_MESSAGE)

        def on_end(self, _event: object) -> None:
            pass

    with progress, event.install_listener("numba:compile", CompileListener()):
        progress.console.show_cursor()  # SIGINT's default action would leave it hidden
        yield lambda description, fraction: progress.update(task_id, description=description, completed=fraction)
