"""The far side of a `Remote`: a process that holds one object, and answers calls of its methods."""

import atexit
import ctypes
import gc
import io
import multiprocessing
import os
import pickle
import secrets
import signal
import sys
import threading
import traceback
import warnings
from contextlib import suppress
from multiprocessing.connection import Connection, Listener
from types import FunctionType
from typing import Any, NoReturn

from agents.hosting.packing import pack
from gnak_env.modules import OUR_PACKAGES, is_users_own

SECONDS_TO_LEAVE = 3.0
RETURNED, RAISED, WROTE, WARNED, READS = range(5)
"""What a host tells its caller. The first two end a call."""


def listening(key: bytes) -> Listener:
    """On this machine only, and for those who have the key. On Linux the address is no file, so none is left."""
    return Listener(f"\0gnak-{secrets.token_hex(8)}" if sys.platform == "linux" else None, authkey=key)


class _Dismissed(BaseException):
    """Nobody waits any more for the call under way."""


class Host:
    """The first call makes the object. The main thread answers the first connection, and a new thread each other."""

    def __init__(self, listener: Listener) -> None:
        self._listener, self._sending = listener, threading.RLock()
        self._subject: Any = None
        self._is_leaving = False
        self._connections: list[Connection] = []
        self._callers: list[Connection] = []  # those that wait for an answer

    def run(self) -> NoReturn:
        try:
            first = self._listener.accept()
            threading.Thread(target=self._accept_others, daemon=True).start()
            self._answer(first)
            self._is_leaving = True  # inside the `try`, so that a dismissal at any moment still leads to `_leave`
        finally:
            self._leave()

    def _accept_others(self) -> None:
        while True:
            with suppress(EOFError, ConnectionError, multiprocessing.AuthenticationError):
                threading.Thread(target=self._answer, args=[self._listener.accept()], daemon=True).start()

    def _answer(self, connection: Connection) -> None:
        self._connections.append(connection)
        with suppress(EOFError, ConnectionError):
            while True:
                request = connection.recv_bytes()
                self._callers.append(connection)
                try:
                    reply = _packed((RETURNED, self._call(*pickle.loads(request))))
                except _Dismissed:
                    return
                except BaseException as error:
                    reply = pack((RAISED, _portable(error)))
                with self._sending:
                    self._callers.remove(connection)
                    connection.send_bytes(reply)

    def _call(self, method: Any, arguments: tuple[Any, ...]) -> Any:
        if self._subject is not None:
            return getattr(self._subject, method)(*arguments)
        self._subject = method(*arguments)
        return None

    def tell(self, kind: int, content: Any) -> Connection | None:
        """Returns the caller that was told, if there is one."""
        with self._sending:
            for caller in self._callers:
                with suppress(ConnectionError):
                    caller.send((kind, content))
                    return caller
        return None

    def warn(self, message: Warning | str, category: type[Warning], file: str, line: int, *more: object) -> None:
        self.tell(WARNED, (str(message), _known_base(category), file, line))

    def dismiss(self, *signal_and_frame: object) -> None:
        if not self._is_leaving:
            self._is_leaving = True
            raise _Dismissed

    def close(self) -> None:
        """In a process that the object forks, which is no host. An open connection there would hide a crash here."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        self._sending, self._callers = threading.RLock(), []
        for connection in self._connections:
            connection.close()

    def _leave(self) -> NoReturn:
        """As Python exits, but with no wait for threads, and none for the libraries to unload."""
        try:
            self._is_leaving = True
            self._callers.clear()
            threading.Timer(SECONDS_TO_LEAVE, os._exit, [0]).start()
            atexit._run_exitfuncs()
            for each in gc.get_objects():
                if issubclass(type(each), io.IOBase):
                    with suppress(Exception):
                        each.flush()
            self._listener.close()
            ctypes.CDLL(None).fflush(None)
        finally:
            os._exit(0)


class _Stream(io.RawIOBase):
    """Stands for one of the program's own standard streams, which a notebook or a test may have replaced."""

    def __init__(self, host: Host, name: str) -> None:
        self._host, self.name, self._unread = host, name, io.BytesIO()

    def readable(self) -> bool:
        return self.name == "stdin"

    def writable(self) -> bool:
        return not self.readable()

    def fileno(self) -> int:
        return 0 if self.readable() else 2

    def write(self, data: Any) -> int:
        if not self._host.tell(WROTE, (self.name, bytes(data).decode(errors="replace"))):
            os.write(2, data)
        return len(data)

    def readinto(self, buffer: Any) -> int:
        if not (count := self._unread.readinto(buffer)) and (caller := self._host.tell(READS, None)):
            self._unread = io.BytesIO(caller.recv().encode())
            count = self._unread.readinto(buffer)
        return count


def serve(launcher: Connection, key: bytes, program: int, unused: list[Connection]) -> None:
    """`unused` are the launcher's connections, which a fork has copied."""
    for connection in unused:
        connection.close()
    multiprocessing.set_start_method(None, force=True)
    host = Host(listener := listening(key))
    for name in ("stdin", "stdout", "stderr"):
        setattr(sys, name, io.TextIOWrapper(_Stream(host, name), "utf-8", "backslashreplace", "\n", write_through=True))
    warnings.showwarning = host.warn  # type: ignore[assignment]
    if os.name == "posix":
        os.setpgid(0, 0)
        os.register_at_fork(after_in_child=host.close)
        signal.signal(signal.SIGHUP, host.dismiss)
        for number in (signal.SIGINT, signal.SIGTERM):  # the program decides how to stop
            signal.signal(number, lambda number, frame: os.kill(program, number))
    with launcher:
        launcher.send(listener.address)
    host.run()


class _WithoutUsersCode(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType) and is_users_own(value.__module__):
            raise pickle.PicklingError
        return NotImplemented


def _packed(reply: object) -> bytes:
    """`pack` takes milliseconds, and is needed only for the rare reply that holds a user's own class."""
    try:
        _WithoutUsersCode(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(reply)
    except (pickle.PicklingError, AttributeError):
        return pack(reply)
    return file.getvalue()


def _portable(error: BaseException) -> BaseException:
    """The error with its traceback as a note. One of a class that the program may lack gets a namesake."""
    kind, copy = type(error), None
    if _known_base(kind) is kind:
        with suppress(Exception):
            copy = pickle.loads(pack(error))
    if copy is None:
        message = str(error)
        base = next(each for each in kind.__mro__ if each.__module__ == "builtins" and _takes_a_message(each))
        copy = type(kind.__name__, (base,), {"__str__": lambda self: message})(message)
    copy.__notes__ = ["In the policy's own process:\n" + "".join(traceback.format_exception(error)).rstrip()]
    return copy


def _known_base(kind: type) -> Any:
    return next(each for each in kind.__mro__ if each.__module__.partition(".")[0] in ("builtins", *OUR_PACKAGES))


def _takes_a_message(kind: type) -> bool:
    try:
        return isinstance(kind(""), BaseException)
    except TypeError:
        return False
