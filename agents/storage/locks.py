"""Locks between processes. The system drops one if its holder is killed."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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
                f"this file system has no locks, so nothing keeps a second process out of {path.parent}", stacklevel=1
            )
        yield
