"""Locks between processes. The system drops one if its holder is killed."""

import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import lock_descriptor


@contextmanager
def locked(path: Path, refusal: str) -> Iterator[None]:
    """Hold this file, which stays afterwards. Raises ValueError if another process holds it."""
    with open(path, "ab") as file:
        try:
            if not lock_descriptor(file.fileno(), blocking=False):
                raise ValueError(refusal)
        except OSError:
            warnings.warn(
                f"this file system has no locks, so nothing keeps a second trainer out of {path.parent}", stacklevel=1
            )
        yield


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Wait until no other process holds the folder, where the system has locks. It leaves no file there."""
    path = folder / ".report.lock"
    with ExitStack() as stack:
        with suppress(OSError):  # such as a folder that is not there yet
            stack.callback(_release, _wait_for(path), path)
        yield


def _wait_for(path: Path) -> BinaryIO:
    while True:
        file = open(path, "ab")  # noqa: SIM115  # NFS locks only a file that is open for writing
        with suppress(OSError):
            lock_descriptor(file.fileno())
        with suppress(OSError):
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                return file
        with suppress(OSError):  # the last holder has removed it
            file.close()


def _release(file: BinaryIO, path: Path) -> None:
    """The file goes while it is held, except on Windows, which removes none that any process has open."""
    with file, suppress(OSError):
        if os.name == "nt":
            file.close()
        path.unlink()
