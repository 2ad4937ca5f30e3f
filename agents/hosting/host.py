"""The far side of a `Remote`: a process that holds one object, and answers calls of its methods."""

import atexit
import ctypes
import gc
import io
import os
import pickle
import queue
import secrets
import signal
import sys
import threading
import time
import warnings
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, Listener
from typing import Any, NoReturn

from agents.hosting.packing import known_base, pack_error, pack_reply
from gnak_env.modules import OUR_PACKAGES

GREETING = b"listening at "
SECONDS_TO_STOP = 3.0
RETURNED, RAISED, WROTE, WARNED, READS = range(5)
"""What a host tells its caller. The first two end a call."""

_callers: list[Connection] = []  # those that wait for an answer
_sending = threading.RLock()


class _Dismissed(BaseException):
    """Nobody waits any more for the main thread's call."""


def main() -> NoReturn:
    """Standard input brings the requests, and its end means that the program has dropped this process, or has died."""
    key, program, make, arguments = pickle.load(sys.stdin.buffer)
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in OUR_PACKAGES and hasattr(module, "__path__"):
            del sys.modules[name]  # they were left empty, and the next import of one is a true one
    # For those who have the key. On Linux the address is no file, so none is left.
    listener = Listener(f"\0gnak-{secrets.token_hex(8)}" if sys.platform == "linux" else None, authkey=key)
    os.write(1, b"\n" + GREETING + os.fsencode(listener.address) + b"\n")
    os.dup2(2, 1)  # standard output is for the program's results
    if os.name == "posix":
        _follow_signals(program)
    threading.Thread(target=_leave_at_the_end_of, args=[os.dup(0), listener], daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for name in ("stdin", "stdout", "stderr"):
        setattr(sys, name, io.TextIOWrapper(_Stream(name), "utf-8", "backslashreplace", "\n", write_through=True))
    warnings.showwarning = _warn  # type: ignore[assignment]
    _serve(make(*arguments), listener)


def _serve(subject: Any, listener: Listener) -> NoReturn:
    """The main thread takes a connection if it has none, since a module may have set it up. Others get a new thread."""
    for_main, main_is_taken = queue.SimpleQueue[Connection](), threading.Lock()

    def accept() -> None:
        while True:
            with suppress(EOFError, ConnectionError, AuthenticationError):
                (connection := listener.accept()).send(is_main := main_is_taken.acquire(blocking=False))
                if is_main:
                    for_main.put(connection)
                else:
                    threading.Thread(target=_answer, args=[subject, connection], daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    while True:
        with for_main.get() as connection:
            _answer(subject, connection)
            main_is_taken.release()


def _answer(subject: Any, connection: Connection) -> None:
    with suppress(EOFError, ConnectionError, _Dismissed):
        while True:
            request = connection.recv_bytes()
            _callers.append(connection)
            try:
                method, arguments = pickle.loads(request)
                reply = pack_reply((RETURNED, getattr(subject, method)(*arguments)))
            except _Dismissed:
                raise
            except BaseException as error:
                reply = pack_reply((RAISED, pack_error(error)))
            finally:
                with _sending:
                    _callers.remove(connection)
            connection.send_bytes(reply)


def _tell(kind: int, content: Any) -> Connection | None:
    """Returns the caller that was told, if there is one."""
    if _callers:
        with _sending, suppress(IndexError, ConnectionError):
            (caller := _callers[-1]).send((kind, content))
            return caller
    return None


def _warn(message: Warning | str, category: type[Warning], file: str, line: int, *more: object) -> None:
    _tell(WARNED, (str(message), known_base(category), file, line))


class _Stream(io.RawIOBase):
    """Stands for one of the program's own standard streams, which a notebook or a test may have replaced."""

    def __init__(self, name: str) -> None:
        self.name, self._unread = name, io.BytesIO()

    def readable(self) -> bool:
        return self.name == "stdin"

    def writable(self) -> bool:
        return not self.readable()

    def fileno(self) -> int:
        return 0 if self.readable() else 2

    def write(self, data: Any) -> int:
        if not _tell(WROTE, (self.name, bytes(data).decode(errors="replace"))):
            os.write(2, data)
        return len(data)

    def readinto(self, buffer: Any) -> int:
        if not (count := self._unread.readinto(buffer)) and (caller := _tell(READS, None)):
            self._unread = io.BytesIO(caller.recv().encode())
            count = self._unread.readinto(buffer)
        return count


def _follow_signals(program: int) -> None:
    def dismiss(*signal_and_frame: object) -> None:
        raise _Dismissed

    def be_no_host() -> None:
        _callers.clear()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a scheduler signals all, and the program saves first
    if not os.fork():  # a watchdog, since a call that holds the GIL would keep this process from leaving
        os.closerange(1, 2**10)
        os.read(0, 1)
        time.sleep(SECONDS_TO_STOP)
        os.killpg(0, signal.SIGKILL)
    for number in (signal.SIGINT, signal.SIGTERM):  # the program decides how to stop
        signal.signal(number, lambda number, frame: os.kill(program, number))
    signal.signal(signal.SIGHUP, dismiss)
    os.register_at_fork(after_in_child=be_no_host)


def _leave_at_the_end_of(lifeline: int, listener: Listener) -> NoReturn:
    """As Python exits, but with no wait for threads, and none for the libraries to unload."""
    try:
        os.read(lifeline, 1)
        _callers.clear()
        atexit._run_exitfuncs()
        files = [each for each in gc.get_objects() if issubclass(type(each), io.IOBase)]
        for file in sorted(files, key=lambda file: not isinstance(file, io.TextIOBase)):  # before what they write to
            with suppress(Exception):
                file.flush()
                if not isinstance(file, io.RawIOBase | io.BufferedWriter | io.BufferedRandom | io.BufferedReader):
                    file.close()  # a compressed one is whole only then
        listener.close()
        ctypes.CDLL(None).fflush(None)
    finally:
        os._exit(0)
