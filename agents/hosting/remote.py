"""An object that lives in a process of its own, as the program sees it."""

import os
import pickle
import secrets
import signal
import subprocess
import sys
import threading
import warnings
import weakref
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.connection import Client, Connection
from pathlib import Path
from typing import Any

from agents.hosting.host import GREETING, RAISED, READS, RETURNED, SECONDS_TO_STOP, WARNED, WROTE
from gnak_env.modules import OUR_PACKAGES

_SECONDS_BETWEEN_LOOKS = 0.1
_DEFAULTS = {
    "OMP_WAIT_POLICY": "PASSIVE",  # the processes take turns, so one's idle threads must not spin on the cores
    "OPENBLAS_THREAD_TIMEOUT": "4",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # or JAX takes most of a GPU
}
# Our packages begin empty, since importing them takes longer than all the rest, and many policies need neither.
_START = f"""
import sys, types
root, *sys.path[:] = sys.argv[1:]
for name in {OUR_PACKAGES}:
    sys.modules[name] = types.ModuleType(name)
    sys.modules[name].__path__ = [root + name]
from agents.hosting.host import main
main()
"""
_remotes: weakref.WeakSet["Remote"] = weakref.WeakSet()
_warned: dict[Any, Any] = {}
_forks: list[None] = []  # an entry for each fork of the program


class Crashed(RuntimeError):
    """The process ended without an answer."""


class Remote:
    """Holds `make(*arguments)`, whose modules must not need our packages' `__init__`. It ends when this is dropped."""

    def __init__(self, make: Callable[..., Any], *arguments: Any, environment: Mapping[str, str]) -> None:
        self._key, self._connecting, self._is_ours = secrets.token_bytes(32), threading.Lock(), True
        self._idle: deque[tuple[Connection, bool]] = deque()  # the last is the one to the main thread, if that is idle
        process: Any = subprocess.Popen(
            [sys.executable, "-c", _START, f"{Path(__file__).parents[2]}{os.sep}", *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**_DEFAULTS, **environment},
            start_new_session=True,  # Ctrl-C is for the program alone
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._process, self.end = process, weakref.finalize(self, _end, process, len(_forks))
        _remotes.add(self)
        pickle.dump((self._key, os.getpid(), make, arguments), self._process.stdin)
        self._process.stdin.flush()
        with self._process.stdout as lines:  # a site's start-up code may print first
            if not (greeting := next((line for line in lines if line.startswith(GREETING)), None)):
                raise self._crash()
        self._address = os.fsdecode(greeting.removeprefix(GREETING).rstrip())

    def call(self, method: str, *arguments: Any) -> Any:
        """Calls from several threads run at once."""
        request = pickle.dumps((method, arguments), pickle.HIGHEST_PROTOCOL)
        try:
            connection, is_main = self._idle.pop()
        except IndexError:
            with self._connecting:  # one at a time, since macOS refuses a connection when the listen queue is full
                connection = self._or_crash(Client, self._address, None, self._key)
                is_main = self._or_crash(connection.recv)
        try:
            kind, content = self._converse(connection, request)
        except BaseException:
            self._dismiss(connection, is_main)
            raise
        (self._idle.append if is_main else self._idle.appendleft)((connection, is_main))
        if kind == RAISED:
            raise pickle.loads(content)
        return content

    def _converse(self, connection: Connection, request: bytes) -> tuple[int, Any]:
        self._or_crash(connection.send_bytes, request)
        while True:
            # A wait with no end is not woken by every signal, nor by a crash while a fork has the connection too.
            while not self._or_crash(connection.poll, _SECONDS_BETWEEN_LOOKS):
                if self._is_ours and self._process.poll() is not None:
                    raise self._crash()
            kind, content = pickle.loads(self._or_crash(connection.recv_bytes))
            if kind in (RETURNED, RAISED):
                return kind, content
            if kind == WROTE:
                print(content[1], end="", file=getattr(sys, content[0]), flush=True)
            elif kind == WARNED:
                warnings.warn_explicit(*content, registry=_warned)  # type: ignore[call-overload]
            elif kind == READS:
                self._or_crash(connection.send, _next_line())

    def _dismiss(self, connection: Connection, is_main: bool) -> None:
        """Stop a call that nobody waits for any more. One that will not stop is left behind."""
        with connection, suppress(EOFError, OSError):
            if is_main and os.name == "posix":
                self._process.send_signal(signal.SIGHUP)
                while connection.poll(SECONDS_TO_STOP):
                    connection.recv_bytes()  # until the other side closes it

    def _or_crash(self, operation: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return operation(*arguments)
        except (EOFError, OSError):
            raise self._crash() from None

    def _crash(self) -> Crashed:
        if self.end.detach():
            _end(self._process, len(_forks))
        if (code := self._process.returncode or 0) < 0:
            return Crashed(f"its process was ended by signal {-code} ({signal.strsignal(-code)})")
        return Crashed(f"its process ended with the exit code {code}" if code else "its process ended")


def _end(process: Any, forks_at_its_start: int) -> None:
    """It gets a moment to close its files. The processes that it started go with it."""
    with suppress(OSError, subprocess.TimeoutExpired):
        process.stdin.close()
        process.wait(SECONDS_TO_STOP)
    if process.poll() is None and len(_forks) > forks_at_its_start:
        return  # a fork of the program still uses it, and it ends with that
    process.kill()
    with suppress(OSError, AttributeError):  # the group is empty, or the system has no groups
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _next_line() -> str:
    try:
        return input() + "\n"
    except EOFError:
        return ""


def _share_with_a_fork() -> None:
    """It calls the same processes, on connections of its own."""
    for remote in _remotes:
        remote._is_ours, remote._idle, remote._connecting = False, deque(), threading.Lock()
        remote._process.returncode = 0  # it is no child of the fork
        remote.end.detach()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_share_with_a_fork, after_in_parent=lambda: _forks.append(None))
