"""The disk cache of compiled kernels. It is never stale, and processes can fill it at the same time."""

import functools
import hashlib
import os
import pickle
import re
import sys
import tempfile
import uuid
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.serialize import dumps

_IMPORTED_MODULE = re.compile(rb"^(?:from|import) ([\w.]+)", re.MULTILINE)


def enable_caching(dispatcher: Any) -> None:
    folder = cache_folder(dispatcher.__module__)
    if folder is None:
        return
    # Numba reads its cache folder from its configuration, and only at this moment.
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        dispatcher.enable_caching()
    finally:
        numba.config.CACHE_DIR = previous
    dispatcher._cache._cache_file = _FilePerSignature(folder, f"{dispatcher.__module__}.{dispatcher.__name__}")


class _FilePerSignature:
    """Stands in for Numba's index of numbered files, in which two processes can give two signatures one number."""

    def __init__(self, folder: Path, kernel: str) -> None:
        self._folder, self._kernel = folder, kernel

    def load(self, key: object) -> Any:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            return pickle.loads(self._path(key).read_bytes())

    def save(self, key: object, data: object) -> None:
        partial = self._folder / uuid.uuid4().hex
        with suppress(OSError):  # on a full disk the kernel still runs
            partial.write_bytes(dumps(data))
            partial.replace(self._path(key))
        partial.unlink(missing_ok=True)

    def _path(self, key: object) -> Path:
        return self._folder / f"{self._kernel}-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.nbc"


@functools.cache
def cache_folder(module: str) -> Path | None:
    """A folder named after all the source that the module's kernels can depend on.

    Numba's own check looks at the kernel's file alone, and would miss a change in a kernel that it calls.
    """
    root = writable_root()
    if root is None or not _source(module):
        return None
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for name in sorted(_dependencies(module)):
        digest.update(_source(name))
    return root / digest.hexdigest()[:16]


def _dependencies(module: str) -> set[str]:
    """The module, and all that it imports from its own package or this one, directly or not."""
    packages = {"gnak_env", module.partition(".")[0]}
    found, pending = {module}, [module]
    while pending:
        for match in _IMPORTED_MODULE.findall(_source(pending.pop())):
            name = match.decode()
            if name.partition(".")[0] in packages and name not in found:
                found.add(name)
                pending.append(name)
    return found


@functools.cache
def _source(module: str) -> bytes:
    path = getattr(sys.modules.get(module), "__file__", None)
    return Path(path).read_bytes() if path and os.path.isfile(path) else b""


@functools.cache
def writable_root() -> Path | None:
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    if numba.config.CACHE_DIR:
        candidates = [Path(numba.config.CACHE_DIR, "gnak-gnak")]
    else:
        candidates = [Path(__file__).parent / "__pycache__" / "kernels", Path(user_cache, "gnak-gnak")]
    for folder in candidates:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    warnings.warn(
        "Gnak Gnak found no writable cache folder, so it compiles its engine on every start. "
        "Set NUMBA_CACHE_DIR to a writable folder to compile only once.",
        RuntimeWarning,
        stacklevel=1,
    )
    return None
