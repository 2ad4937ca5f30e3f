"""Runs a serial kernel on slices, in threads.

Numba's own `parallel=True` is not used: with OpenMP it dies after `fork` and changes torch's thread count. Nor is a
`ThreadPoolExecutor`: a thread that sleeps takes as long to wake as to step several hundred games.
"""

import os
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from gnak_env.jit.compiler import kernel
from gnak_env.jit.intrinsics import atomic_load

Result = TypeVar("Result")

MAX_THREADS = 256

_ASKED, _DONE, _MISSED = range(3)  # counts of a worker's tasks, and then the misses in a row of each one's watcher
_PATIENCE, _HEAD_START = 200_000, 10_000  # in reads, of under a nanosecond each
_MOST_MISSES, _RETRY = 3, 31  # a prime, so that retries do not fall in step with the caller's loop


class _Worker:
    """The queues do the work. Before either side sleeps on one, it watches the counts for a moment, without the GIL.

    On a full machine the other side has no core, so watching is in vain and only keeps it and others waiting. After a
    few misses in a row a side sleeps at once, but for a rare retry. Speed-up: 1.16x on idle cores, 1.02x if busy.
    """

    def __init__(self) -> None:
        self._tasks, self._results = SimpleQueue[Callable[[], Any]](), SimpleQueue[tuple[Any, BaseException | None]]()
        self._counts = np.zeros(_MISSED + 2, np.int64)
        compile_waits()  # or the worker would still be at it after its first task has returned
        Thread(target=self._serve, name="gnak", daemon=True).start()

    def start(self, task: Callable[[], Any]) -> None:
        self._tasks.put(task)
        self._counts[_ASKED] += 1

    def finish(self) -> tuple[Any, BaseException | None]:
        _watch_for_result(self._counts)
        return self._results.get()

    def _serve(self) -> None:
        while True:
            try:
                self._results.put((self._tasks.get()(), None))
            except BaseException as error:
                self._results.put((None, error))
            _watch_for_task(self._counts)


@kernel
def _watch(counts: NDArray[np.int64], which: int, awaited: int) -> bool:
    """Whether the count got there in time."""
    if counts[which] >= awaited:
        return True
    misses = counts[_MISSED + which]
    if misses < _MOST_MISSES or misses % _RETRY == 0:
        for _ in range(_PATIENCE):
            if atomic_load(counts, which) >= awaited:
                counts[_MISSED + which] = 0
                return True
    counts[_MISSED + which] += 1
    return False


@kernel
def _watch_for_result(counts: NDArray[np.int64]) -> None:
    _watch(counts, _DONE, counts[_ASKED])


@kernel
def _watch_for_task(counts: NDArray[np.int64]) -> None:
    counts[_DONE] += 1
    if _watch(counts, _ASKED, counts[_DONE] + 1):
        for _ in range(_HEAD_START):  # for the caller to let go of the GIL, since waiting for that is a sleep too
            atomic_load(counts, _ASKED)


def compile_waits() -> None:
    for watch in (_watch_for_result, _watch_for_task):
        watch(np.zeros(_MISSED + 2, np.int64))


_idle: list[_Worker] = []

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # a child inherits the workers but not their threads


def _take_worker() -> _Worker:
    try:
        return _idle.pop()
    except IndexError:
        return _Worker()


def run_in_slices(loop: Callable[..., Result], count: int, threads: int, *arguments: Any) -> list[Result]:
    """Call `loop(first, last, *arguments)` on `threads` equal slices of `range(count)`, all at once."""
    count, threads = int(count), int(threads)  # NumPy's integers would overflow below
    if threads <= 1:
        return [loop(0, count, *arguments)]
    edges = [count * part // threads for part in range(threads + 1)]
    workers = [_take_worker() for _ in range(1, threads)]
    for part, worker in enumerate(workers, 1):
        worker.start(partial(loop, edges[part], edges[part + 1], *arguments))
    try:
        own = loop(0, edges[1], *arguments)
    finally:
        others = [worker.finish() for worker in workers]
        _idle.extend(reversed(workers))  # so that each gets the same slice again, which its core's cache still holds
    for _, error in others:
        if error:
            raise error
    return [own, *(result for result, _ in others)]
