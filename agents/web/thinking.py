"""Asking policies on threads that nothing waits for, so that one that hangs holds nothing up."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any

from numba.core import event

_SECONDS_BETWEEN_KERNELS = 1.0


class Thinker:
    """A page that is reloaded while it waits asks the same question, and gets the same answer."""

    def __init__(self) -> None:
        self._open: dict[Hashable, Future[Any]] = {}

    def ask(self, question: Hashable, work: Callable[[], Any]) -> Future[Any]:
        def answer(future: Future[Any]) -> None:
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

        self._open = {asked: future for asked, future in self._open.items() if not future.done()}
        if question not in self._open:
            self._open[question] = Future()
            threading.Thread(target=answer, args=[self._open[question]], daemon=True).start()
        return self._open[question]


class _Compilations(event.Listener):
    under_way, last_ended = 0, -float("inf")

    def on_start(self, compilation: event.Event) -> None:
        self.under_way += 1

    def on_end(self, compilation: event.Event) -> None:
        self.under_way, self.last_ended = self.under_way - 1, time.monotonic()


event.register("numba:compile", _compilations := _Compilations())


def progress() -> dict[str, bool]:
    """What a page that waits for a policy can be told."""
    has_just_compiled = time.monotonic() - _compilations.last_ended < _SECONDS_BETWEEN_KERNELS
    return {"is_compiling": _compilations.under_way > 0 or has_just_compiled}
