"""Compiling functions with numba, which is slow to import: `predict` must not import this module."""

from collections.abc import Callable
from typing import Any, cast

import numba


def compile_cached[F: Callable[..., Any]](function: F, **options: Any) -> F:
    """Return `function` compiled on first call, with the GIL released. The machine code is cached on disk."""
    try:
        return cast(F, numba.njit(cache=True, nogil=True, **options)(function))
    except RuntimeError:  # neither the package's directory nor the user's cache directory is writable
        return cast(F, numba.njit(nogil=True, **options)(function))
