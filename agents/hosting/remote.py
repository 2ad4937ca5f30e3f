"""An object that lives in a process of its own, as the program sees it."""

import atexit
import itertools
import os
import pickle
import secrets
import signal
import subprocess
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Client, Connection
from pathlib import Path
from typing import IO, Any, ClassVar, cast

from agents.hosting.host import RAISED, READS, RETURNED, SECONDS_TO_LEAVE, WARNED, WROTE
from agents.hosting.launcher import GREETING, environment
from gnak_env.modules import is_installed

_SECONDS_BETWEEN_LOOKS = 0.1
_LAUNCH = "import sys; sys.path[:] = sys.argv[1:]; from agents.hosting.launcher import main; main()"


class Crashed(RuntimeError):
    """The process ended without an answer."""


class Remote:
    """Holds `make(*arguments)`. Its process ends when this is dropped, and when a call is interrupted.

    `libraries` are those of `launcher.LIBRARIES` that it is expected to import.
    """

    def __init__(self, make: Callable[..., Any], *arguments: Any, libraries: Iterable[str] = ()) -> None:
        self._launcher = _Launcher.running()
        if isinstance(started := self._launcher.ask("start", list(libraries)), OSError):
            raise Crashed(f"its process could not start: {started}")
        self._pid, self._address = started
        self._idle: list[Connection] = []
        self._first = self._launcher.connect(self._address)
        self._first_is_busy, self._has_ended = threading.Lock(), False
        try:
            self.call(make, *arguments)
        except Exception:
            self._end()
            raise

    @property
    def is_open(self) -> bool:
        """False also in a fork of the program that started it."""
        return not (self._first.closed or self._has_ended)

    def call(self, method: Any, *arguments: Any) -> Any:
        """Calls from several threads run at once."""
        request = pickle.dumps((method, arguments), pickle.HIGHEST_PROTOCOL)
        try:
            kind, content = self._exchange(request)
        except _Lost:
            raise Crashed(f"its process {_fate(self._end())}") from None
        except BaseException:
            self._end()
            raise
        if kind == RETURNED:
            return content
        try:
            raise content
        finally:
            del content  # or the error and this frame would keep each other, and the process, alive

    def _exchange(self, request: bytes) -> tuple[int, Any]:
        if self._first_is_busy.acquire(blocking=False):
            try:
                return _converse(self._first, request)
            finally:
                self._first_is_busy.release()
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = _or_lost(self._launcher.connect, self._address)
        reply = _converse(connection, request)
        self._idle.append(connection)
        return reply

    def _end(self) -> int:
        self._has_ended = True
        with suppress(Crashed):
            return self._launcher.ask("end", self._pid)
        return 0


class _Lost(Exception):
    """The connection broke, which is not the same as our own standard output breaking."""


def _or_lost(operation: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return operation(*arguments)
    except (EOFError, ConnectionError):
        raise _Lost from None


_warned: dict[Any, Any] = {}


def _converse(connection: Connection, request: bytes) -> tuple[int, Any]:
    _or_lost(connection.send_bytes, request)
    while True:
        while not _or_lost(connection.poll, _SECONDS_BETWEEN_LOOKS):
            pass  # a wait with no end is not woken by every signal
        kind, content = pickle.loads(_or_lost(connection.recv_bytes))
        if kind in (RETURNED, RAISED):
            return kind, content
        if kind == WROTE:
            print(content[1], end="", file=getattr(sys, content[0]), flush=True)
        elif kind == WARNED:
            message, category, file, line = content
            warnings.warn_explicit(message, category, file, line, registry=_warned)
        elif kind == READS:
            _or_lost(connection.send, _next_line())


def _next_line() -> str:
    try:
        return input() + "\n"
    except EOFError:
        return ""


def _fate(code: int) -> str:
    if code < 0:
        return f"was ended by signal {-code} ({signal.strsignal(-code)})"
    return f"ended with the exit code {code}" if code else "ended"


class _Launcher:
    """The program's end of agents/hosting/launcher.py."""

    _current: "_Launcher | None" = None
    _starting = threading.Lock()
    _connections: ClassVar[weakref.WeakSet[Connection]] = weakref.WeakSet()

    @classmethod
    def running(cls) -> "_Launcher":
        with cls._starting:
            if cls._current is None or cls._current._process.poll() is not None:
                cls._current = cls()
            return cls._current

    def __init__(self) -> None:
        self._key, self._asking, self._numbers = secrets.token_bytes(32), threading.Lock(), itertools.count()
        ours = str(Path(__file__).parents[2])
        path = [*([] if is_installed(ours + os.sep) else [ours]), *map(os.path.abspath, sys.path)]
        self._process = subprocess.Popen(
            [sys.executable, "-c", _LAUNCH, *path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment(),
            start_new_session=True,  # Ctrl-C is for the program alone
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        try:
            with cast(IO[bytes], self._process.stdin) as pipe:
                pickle.dump((self._key, os.getpid()), pipe)
            self._connection = self.connect(self._read_address())
        except BaseException:
            self._process.kill()
            self._process.wait()
            raise

    def _read_address(self) -> str:
        with cast(IO[bytes], self._process.stdout) as lines:
            for line in lines:  # a site's start-up code may print first
                if line.startswith(GREETING):
                    return line.removeprefix(GREETING).decode().rstrip()
        raise Crashed(f"{sys.executable} could not start a process for it")

    def connect(self, address: str) -> Connection:
        self._connections.add(connection := Client(address, authkey=self._key))
        return connection

    def ask(self, method: str, argument: Any) -> Any:
        with self._asking:
            try:
                self._connection.send((number := next(self._numbers), method, argument))
                while (reply := self._connection.recv())[0] != number:  # the answer to one that was interrupted
                    pass
            except (EOFError, OSError):
                raise Crashed("the process that starts policies has ended") from None
        return reply[1]

    @classmethod
    def stop(cls) -> None:
        if cls._current:
            cls._current._connection.close()
            with suppress(subprocess.TimeoutExpired):
                cls._current._process.wait(SECONDS_TO_LEAVE + 1)

    @classmethod
    def forget(cls) -> None:
        """In a fork of the program, which must neither use its hosts nor keep them alive."""
        for connection in list(cls._connections):
            connection.close()
        if cls._current:
            cls._current._process.returncode = 0  # it is no child of the fork
        cls._current, cls._starting = None, threading.Lock()


atexit.register(_Launcher.stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_Launcher.forget)
