"""A lock on a file, which the system drops if its holder is killed."""

import errno
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

_WAYS: list[Callable[[int], object]]
if sys.platform == "win32":
    import msvcrt

    _WAYS = [lambda file: msvcrt.locking(file, msvcrt.LK_NBLCK, 1)]
else:
    import fcntl

    # Many cluster file systems have no flock, and some of those have the other kind.
    _AT_ONCE = fcntl.LOCK_EX | fcntl.LOCK_NB
    _WAYS = [lambda file: fcntl.flock(file, _AT_ONCE), lambda file: fcntl.lockf(file, _AT_ONCE)]


@contextmanager
def locked(path: Path, refusal: str) -> Iterator[None]:
    with open(path, "ab") as file:
        for lock in _WAYS:
            try:
                lock(file.fileno())
                break
            except OSError as error:
                if error.errno in (errno.EAGAIN, errno.EACCES):
                    raise ValueError(refusal) from None
        else:
            warnings.warn(
                f"this file system has no locks, so nothing keeps a second trainer out of {path.parent}", stacklevel=1
            )
        yield
