"""Run GIL-free kernels on every core, with results in the order of the work."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")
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


def parallel_map(work: Callable[[Item], Value], items: Sequence[Item], progress: Progress = silent) -> list[Value]:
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
