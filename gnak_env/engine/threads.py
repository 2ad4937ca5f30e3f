"""Runs a serial kernel on slices, in a thread pool.

Numba's own `parallel=True` is not used: with OpenMP it dies after `fork` and changes torch's thread count.
"""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

Result = TypeVar("Result")

MAX_THREADS = 256


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="gnak")  # threads start only when needed


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits the pool but not its threads


def run_in_slices(loop: Callable[..., Result], count: int, threads: int, *arguments: Any) -> list[Result]:
    """Call `loop(first, last, *arguments)` on `threads` equal slices of `range(count)`, all at once."""
    if threads <= 1:
        return [loop(0, count, *arguments)]
    edges = [count * part // threads for part in range(threads + 1)]
    others = [_pool().submit(loop, edges[part], edges[part + 1], *arguments) for part in range(1, threads)]
    try:
        own = loop(0, edges[1], *arguments)
    finally:
        wait(others)
    return [own, *(other.result() for other in others)]
