"""Lets one thread end the games that others are playing. Python itself interrupts only the main thread."""

from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import ContextVar
from threading import Event

_is_cancelled: ContextVar[Event | None] = ContextVar("is_cancelled", default=None)


def stop_if_cancelled() -> None:
    """The loops that play games call this on every step."""
    if (cancelled := _is_cancelled.get()) and cancelled.is_set():
        raise CancelledError


def cancel_on(cancelled: Event) -> None:
    """The games of this thread will end once the event is set."""
    _is_cancelled.set(cancelled)


class StoppablePool(ThreadPoolExecutor):
    """`shutdown(cancel_futures=True)` also ends the games under way."""

    def __init__(self, threads: int) -> None:
        self._cancelled = Event()
        super().__init__(threads, initializer=cancel_on, initargs=(self._cancelled,))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        if cancel_futures:
            self._cancelled.set()
        super().shutdown(wait, cancel_futures=cancel_futures)
