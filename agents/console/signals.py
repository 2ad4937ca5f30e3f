"""Ctrl-C, SIGTERM and a closed terminal as one exception, which can be held back for a while."""

import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from types import FrameType
from typing import Any, TypeVar

Result = TypeVar("Result")

_SECONDS_BETWEEN_LOOKS = 0.1
_ECHO_SECONDS = 1.0  # `make` and job schedulers pass on a signal that its whole group got too
STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Interrupted(KeyboardInterrupt):
    def __init__(self, signal_number: int, message: str = "") -> None:
        super().__init__(message)
        self.signal_number = signal_number


def signal_of(interruption: BaseException) -> int:
    return getattr(interruption, "signal_number", signal.SIGINT)


def as_they_end(futures: Sequence[Future[Any]]) -> Iterator[int]:
    """Their places. It looks up now and then, as `result_of` does."""
    pending = {future: place for place, future in enumerate(futures)}
    while pending:
        for future in wait(pending, _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED).done:
            yield pending.pop(future)


def result_of(future: Future[Result]) -> Result:
    """A wait with no end is not woken by a signal on Windows, nor by one that reaches another thread."""
    while not wait([future], _SECONDS_BETWEEN_LOOKS).done:
        pass
    return future.result()


def next_in(queue: SimpleQueue[Result]) -> Result:
    """It looks up now and then, as `result_of` does."""
    while True:
        with suppress(Empty):
            return queue.get(timeout=_SECONDS_BETWEEN_LOOKS)


class Signals:
    """While it is entered on the main thread, each of STOPS raises `Interrupted`.

    A handler that the caller had set hears of the signal when the `with` ends, and so after all is saved.
    """

    _first_at: float | None = None  # shared, since an echo may reach a command after its trainer has left
    _depth = 0

    def __init__(self) -> None:
        self._is_holding, self._held = False, 0
        self._received: dict[int, FrameType | None] = {}

    def __enter__(self) -> "Signals":
        Signals._first_at = Signals._first_at if Signals._depth else None
        Signals._depth += 1
        is_main = threading.current_thread() is threading.main_thread()
        # Under `nohup`, SIGHUP stays ignored.
        numbers = [
            each for each in STOPS * is_main if each.name != "SIGHUP" or signal.getsignal(each) != signal.SIG_IGN
        ]
        self._handlers = {number: signal.signal(number, self._receive) for number in numbers}
        self._hook, sys.unraisablehook = sys.unraisablehook, self._send_again
        return self

    def __exit__(self, *exception: object) -> None:
        Signals._depth -= 1
        sys.unraisablehook = self._hook
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        for received, frame in self._received.items():
            handler = self._handlers[signal.Signals(received)]
            if isinstance(outer := getattr(handler, "__self__", None), Signals):
                outer._received[received] = frame
            elif callable(handler) and handler is not signal.default_int_handler:
                handler(received, frame)

    @contextmanager
    def held(self) -> Iterator[None]:
        """The first signal waits until the `with` ends. A later one does not."""
        self._is_holding = True
        try:
            yield
        finally:
            self._is_holding = False
        if number := self._held:
            self._held = 0
            raise Interrupted(number)

    def _receive(self, number: int, frame: FrameType | None) -> None:
        self._received[number] = frame
        if Signals._first_at is None:
            Signals._first_at = time.monotonic()
            if self._is_holding:
                self._held = number
                return
        elif time.monotonic() - Signals._first_at < _ECHO_SECONDS:
            return
        raise Interrupted(number)

    def _send_again(self, unraisable: Any) -> None:
        """Python drops an exception in a finaliser or a callback, and compiling runs many of those."""
        if not isinstance(unraisable.exc_value, Interrupted):
            self._hook(unraisable)
            return
        Signals._first_at = None
        threading.Timer(0.01, signal.raise_signal, [unraisable.exc_value.signal_number]).start()
