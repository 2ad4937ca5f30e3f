"""The process that starts a program's hosts, and ends them all when the program ends, however that happens.

It runs no user's code. So on Linux it can import the heavy libraries once, and fork each host in milliseconds.
"""

import gc
import importlib
import multiprocessing
import os
import pickle
import signal
import sys
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

import numba

from agents.hosting.host import SECONDS_TO_LEAVE, listening, serve

GREETING = b"listening at "
LIBRARIES = ("torch", "torch._dynamo", "stable_baselines3", "sb3_contrib", "pyspiel")
"""Slow to import, and safe to fork with: importing them starts no thread and opens no device."""

_CAN_FORK = sys.platform == "linux"


def environment() -> dict[str, str]:
    """Hosts take turns, so one's idle threads must not spin on the cores. And a look for a GPU must not open it."""
    defaults = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_THREAD_TIMEOUT": "4", "PYTORCH_NVML_BASED_CUDA_CHECK": "1"}
    return defaults | dict(os.environ)


class Launcher:
    def __init__(self, key: bytes, program: int, connection: Connection) -> None:
        self._key, self._program, self._connection = key, program, connection
        self._context: Any = multiprocessing.get_context("fork" if _CAN_FORK else "spawn")
        self._hosts: dict[int, Any] = {}
        self._failures: dict[int, int] = {}  # the exit codes that are not 0
        self._is_warm = not _CAN_FORK

    def run(self) -> None:
        try:
            while True:
                if self._connection in wait([self._connection, *(host.sentinel for host in self._hosts.values())]):
                    number, method, argument = self._connection.recv()
                    self._connection.send((number, getattr(self, method)(argument)))
                    self._warm_up()
                self._end([pid for pid, host in self._hosts.items() if not host.is_alive()])
        finally:
            self._end(list(self._hosts))

    def start(self, libraries: Iterable[str]) -> tuple[int, str] | OSError:
        """A new host's process id, and the address at which it waits."""
        for library in libraries if _CAN_FORK else ():
            with suppress(Exception):  # the host will meet the same error, and report it
                importlib.import_module(library)
        gc.freeze()  # or each host's collector would write to every page that the hosts share
        ours, theirs = self._context.Pipe()
        unused = [self._connection, ours] if _CAN_FORK else []
        host = self._context.Process(target=serve, args=(theirs, self._key, self._program, unused))
        try:
            host.start()
        except OSError as error:  # the other hosts go on
            return error
        self._hosts[host.pid] = host
        theirs.close()
        with ours:
            return host.pid, ours.recv()

    def end(self, pid: int) -> int:
        """Returns the host's exit code."""
        self._end({pid} & self._hosts.keys())
        return self._failures.pop(pid, 0)

    def _end(self, pids: Collection[int]) -> None:
        """Each gets a moment to close its files. The processes that it started go with it."""
        deadline = time.monotonic() + SECONDS_TO_LEAVE
        for pid in pids:
            if os.name == "posix" and self._hosts[pid].is_alive():
                os.kill(pid, signal.SIGHUP)
        for pid in pids:
            host = self._hosts.pop(pid)
            host.join(max(deadline - time.monotonic(), 0))
            host.kill()
            with suppress(OSError, AttributeError):  # the group is empty, or the system has no groups
                os.killpg(pid, signal.SIGKILL)
            host.join()
            if host.exitcode:
                self._failures[pid] = host.exitcode

    def _warm_up(self) -> None:
        """Numba sets itself up at its first call. That can happen while the first host loads."""
        if not self._is_warm:
            self._is_warm = True
            numba.njit(lambda: None)()


def main() -> None:
    signal.signal(signal.SIGTERM, lambda number, frame: None)  # a scheduler signals all, and the program saves first
    if sys.platform == "linux":
        import resource

        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]  # it holds two for each host
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    key, program = pickle.load(sys.stdin.buffer)
    with suppress(EOFError, ConnectionError), listening(key) as listener:  # the program may have ended already
        os.write(1, b"\n" + GREETING + os.fsencode(listener.address) + b"\n")
        os.dup2(2, 1)  # standard output is for the program's results
        connection = listener.accept()
        listener.close()
        Launcher(key, program, connection).run()
    os._exit(0)  # the program waits, and torch takes a second to unload
