"""Writing files so that a crash or a full disk never leaves half of one."""

import gzip
import hashlib
import io
import itertools
import os
import shutil
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

_TRIES_ON_WINDOWS = 20
_GZIP_LEVEL = 4


class NamingFile(io.FileIO):
    """Its errors name the file that the user knows. The system's own name none when a disk is full."""

    def __init__(self, target: Path | int, mode: str, known_as: Path) -> None:
        self._known_as = known_as
        with naming(known_as):
            super().__init__(target, mode)

    def write(self, data: Any) -> int:
        with naming(self._known_as):
            return super().write(data)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def is_stream(path: Path) -> bool:
    """Whether it is written as it stands: a pipe, a device, or a file that the shell has opened for us."""
    return (path.exists() and not path.is_file()) or _open_descriptor(path) is not None


def _open_descriptor(path: Path) -> int | None:
    is_numbered = path.parent in (Path("/dev/fd"), Path("/proc/self/fd")) and path.name.isdigit()
    for descriptor in [int(path.name)] if is_numbered else [1, 2]:
        with suppress(OSError):
            if stat.S_ISREG((status := path.stat()).st_mode) and os.path.samestat(status, os.fstat(descriptor)):
                return descriptor
    return None


class GrowingFile(NamingFile):
    """A file or a stream for `append_together`. It is on the disk once it is closed."""

    def __init__(self, path: Path) -> None:
        self.is_packed, self.is_stream = path.suffix.lower() == ".gz", is_stream(path)
        descriptor = _open_descriptor(path)
        super().__init__(path if descriptor is None else os.dup(descriptor), "a", path)

    def close(self) -> None:
        with naming(self._known_as):
            if not (self.closed or self.is_stream):
                os.fsync(self.fileno())
            super().close()


def append_together(texts: Mapping[GrowingFile, str]) -> None:
    """All get their whole text, or none keeps any. A `.gz` file gets a gzip member, so it can always be read."""
    ends = {file: file.seek(0, os.SEEK_END) for file in texts if not file.is_stream}
    try:
        for file, text in texts.items():
            data = text.encode(errors="replace")
            left = memoryview(gzip.compress(data, _GZIP_LEVEL, mtime=0) if file.is_packed else data)
            while left:
                left = left[file.write(left) :]
    except BaseException:
        for file, end in ends.items():
            file.truncate(end)
        raise


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path`, and its permissions, only once it is whole and on the disk."""
    if is_stream(path):
        descriptor = _open_descriptor(path)
        with _opened(path if descriptor is None else os.dup(descriptor), path) as file:
            yield file
        return
    target = path.resolve()
    partial = target.with_name(f".{target.name[:100]}.{os.getpid()}.partial")
    try:
        with _opened(partial, path) as file:
            _copy_permissions(target, partial)
            yield file
            file.flush()
            with naming(path):
                os.fsync(file.fileno())
        with naming(path):
            _replace(partial, target)
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def _opened(target: Path | int, known_as: Path) -> Iterator[IO[bytes]]:
    file = io.BufferedWriter(NamingFile(target, "w", known_as))
    try:
        yield file
    except BaseException:
        with suppress(OSError):  # on a full disk, closing would hide the first error behind one of its own
            file.close()
        raise
    file.close()


def _copy_permissions(old: Path, new: Path) -> None:
    with suppress(OSError):
        shutil.copymode(old, new)
        if hasattr(os, "chown"):
            os.chown(new, -1, old.stat().st_gid)
            os.chown(new, old.stat().st_uid, -1)


def _replace(partial: Path, target: Path) -> None:
    """Windows refuses while a reader, such as an evaluation of this run, has the old file open."""
    for _ in range(_TRIES_ON_WINDOWS if os.name == "nt" else 0):
        with suppress(PermissionError):
            partial.replace(target)
            return
        time.sleep(0.1)
    partial.replace(target)


def write_whole(path: Path, data: bytes | str) -> None:
    with replacing(path) as file:
        file.write(data.encode() if isinstance(data, str) else data)


def write_together(files: Mapping[Path, bytes], outdated: Iterable[Path]) -> None:
    """No old file is replaced, and no outdated one removed, until every new one is written."""
    with ExitStack() as stack:
        for path, data in files.items():
            file = stack.enter_context(replacing(path))
            file.write(data)
            file.flush()
        for path in outdated:
            path.unlink(missing_ok=True)


def write_new(path_of: Callable[[int], Path], data: str) -> Path:
    """Write to the first free path, counting from 1. Creating it claims it, so no two processes get the same."""
    for path in map(path_of, itertools.count(1)):
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            break
    try:
        write_whole(path, data)
    except BaseException:
        path.unlink()
        raise
    return path


def sha256_of(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
