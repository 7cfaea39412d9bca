"""Run GIL-free kernels on every core, with results in the order of the work."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

from threadpoolctl import ThreadpoolController

Progress = Callable[[float], None]

_thread = threading.local()


def silent(fraction: float) -> None:
    """The progress of work that nobody watches."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """Report one step's progress as its share of the whole."""
    return lambda fraction: progress(start + (end - start) * fraction)


def chunks(n_items: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, n_items)) for start in range(0, n_items, size)]


def n_threads() -> int:
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, int(os.environ.get("PROGNOMAP_THREADS", available)))


def parallel_map[Item, Value](
    work: Callable[[Item], Value], items: Sequence[Item], progress: Progress = silent
) -> list[Value]:
    if len(items) == 1 or getattr(_thread, "in_pool", False):
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(n_threads(), initializer=lambda: setattr(_thread, "in_pool", True))
    values: list[Value] = []
    try:
        for value in pool.map(work, items):
            values.append(value)
            progress(len(values) / len(items))
    finally:
        pool.shutdown(cancel_futures=True)
    return values


class _OneBlasThread:
    """Keeps matrix products on the calling thread. Small ones gain nothing from more, which spin while they wait.

    The setting is the whole process's, so the first to enter makes it and the last to leave undoes it.
    """

    def __init__(self) -> None:
        self._lock, self._n_inside = threading.Lock(), 0

    @cached_property
    def _libraries(self) -> Any:
        import scipy.linalg  # noqa: F401 - it brings a BLAS of its own

        return ThreadpoolController()  # takes milliseconds to find them

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_inside:
                self._limit = self._libraries.limit(limits=1, user_api="blas")
            self._n_inside += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._n_inside -= 1
            if not self._n_inside:
                self._limit.restore_original_limits()


one_blas_thread = _OneBlasThread()
