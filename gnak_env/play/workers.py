"""Threads for calls that wait, such as those to a language model."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import Any

from gnak_env.checks import check_integer
from gnak_env.play.stopping import cancel_on, stop_if_cancelled

MAX_CONCURRENCY = 1024
_SECONDS_BETWEEN_LOOKS = 0.1  # a wait with no end is not woken by a signal that reaches another thread


def check_concurrency(concurrency: Any) -> int:
    return check_integer("concurrency", concurrency, 1, MAX_CONCURRENCY)


class Workers:
    """Nothing waits for a call once they are closed. With a `ThreadPoolExecutor`, Python's exit would."""

    def __init__(self) -> None:
        self.busy = self._threads = 0
        self._calls, self._outcomes, self._is_closed = SimpleQueue[Any](), SimpleQueue[Any](), Event()

    def start(self, key: Any, call: Callable[[], Any]) -> None:
        self.busy += 1
        if self.busy > self._threads:
            self._threads += 1
            Thread(target=self._work, daemon=True).start()
        self._calls.put((key, call))

    def finished(self, waits: bool) -> Iterator[tuple[Any, Any, float]]:
        """The key, result and seconds of each call that has ended, or its exception. `waits` waits for the first."""
        while self.busy and (waits or not self._outcomes.empty()):
            stop_if_cancelled()
            outcome = None
            with suppress(Empty):
                outcome = self._outcomes.get(timeout=_SECONDS_BETWEEN_LOOKS)
            if isinstance(outcome, BaseException):
                raise outcome
            if outcome:
                self.busy, waits = self.busy - 1, False
                yield outcome

    def close(self) -> None:
        self._is_closed.set()
        for _ in range(self._threads):
            self._calls.put(None)

    def _work(self) -> None:
        cancel_on(self._is_closed)
        while (task := self._calls.get()) and not self._is_closed.is_set():
            (key, call), start = task, time.perf_counter()
            try:
                self._outcomes.put((key, call(), time.perf_counter() - start))
            except BaseException as error:
                self._outcomes.put(error)
