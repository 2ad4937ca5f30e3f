"""Ctrl-C and SIGTERM as one exception, which can be held back while something must not be cut short."""

import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from types import FrameType
from typing import Any, TypeVar

Result = TypeVar("Result")

_SECONDS_BETWEEN_LOOKS = 0.1
_ECHO_SECONDS = 1.0  # `make` and job schedulers pass on a signal that its whole group got too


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


class Signals:
    """While it is entered on the main thread, either signal raises `Interrupted`.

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
        numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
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
