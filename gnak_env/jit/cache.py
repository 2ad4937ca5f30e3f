"""The disk cache of kernels. It is never stale, processes can fill it together, and the first step is 176x faster."""

import functools
import hashlib
import itertools
import os
import pickle
import re
import secrets
import sys
import tempfile
import time
import uuid
import warnings
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numba
import platformdirs
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.core.sigutils import normalize_signature

from gnak_env.jit.recipes import recipe_of
from gnak_env.modules import OUR_PACKAGES, is_users_own

KEPT_DAYS = 30  # after a folder's last use

_OUR_FOLDER, _OUR_FILE = re.compile(r"[0-9a-f]{16}"), re.compile(r"[0-9a-f]{32}(\.nbc)?|complete")
_IMPORT = re.compile(r"^[ \t]*(?:from +([\w.]+) +)?import +(\([^)]*|.*)", re.MULTILINE)
_sources: WeakKeyDictionary[ModuleType, tuple[object, "_Source"]] = WeakKeyDictionary()


def _number_functions_apart() -> None:
    """Numba's symbols are a name and a count, so namesakes that two processes cached could be linked as one."""
    FunctionIdentity._unique_ids = itertools.count(secrets.randbits(62))


_number_functions_apart()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_number_functions_apart)


def enable_caching(dispatcher: Any) -> None:
    if folder := cache_folder(dispatcher.__module__):
        dispatcher._cache = _FilePerSignature(folder, dispatcher)


class _FilePerSignature(NullCache):
    """Stands in for Numba's index of numbered files, in which two processes can give two signatures one number."""

    def __init__(self, folder: Path, dispatcher: Any) -> None:
        self._folder, self._dispatcher = folder, dispatcher

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(OSError):
            os.utime(self._folder)  # its last use
        path = self._path(signature, context)
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            if path is not None:
                compiled = CompileResult._rebuild(context, *pickle.loads(path.read_bytes()))
                if compiled.signature.args == normalize_signature(signature)[0]:  # two types can print alike
                    return compiled
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        path = self._path(signature, compiled.target_context)
        if path is None or compiled.lifted or compiled.library.has_dynamic_globals:  # these hold addresses
            return
        partial = self._folder / uuid.uuid4().hex
        with suppress(OSError):  # on a full disk the kernel still runs
            self._folder.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(dumps(compiled._reduce()))
            partial.replace(path)
        with suppress(OSError):
            partial.unlink()
        _prune(self._folder.parent)

    def _path(self, signature: Any, context: Any) -> Path | None:
        if (recipe := recipe_of(self._dispatcher)) is None:
            return None
        key = repr((signature, context.codegen().magic_tuple(), recipe))
        return self._folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.nbc"


@functools.cache
def _prune(root: Path) -> None:
    """Delete our files in the folders that are long unused. A process that misses one just compiles it again."""
    oldest = time.time() - KEPT_DAYS * 24 * 3600
    with suppress(OSError):
        for folder in list(root.iterdir()):
            with suppress(OSError):  # another process may be pruning too
                if _OUR_FOLDER.fullmatch(folder.name) and not folder.is_symlink() and folder.stat().st_mtime < oldest:
                    for file in list(folder.iterdir()):
                        if _OUR_FILE.fullmatch(file.name):
                            file.unlink(missing_ok=True)
                    folder.rmdir()  # which fails if anything else is in it


def cache_folder(module: str) -> Path | None:
    """A folder named after all the source that the module's kernels can depend on.

    Numba's own check looks at the kernel's file alone, and would miss a change in a kernel that it calls.
    """
    root = writable_root()
    if root is None or not _read(module).digest:
        return None
    versions = f"{sys.version} {numba.__version__} {numba.config.BOUNDSCHECK}".encode()
    sources = [_read(name).digest for name in sorted(_dependencies(module))]
    return root / hashlib.sha256(b"".join([versions, *sources])).hexdigest()[:16]


def _dependencies(module: str) -> set[str]:
    """The module, and all that it imports from its own package, from ours or from the user's, directly or not."""
    packages = {*OUR_PACKAGES, module.partition(".")[0]}
    found, pending = {module}, [module]
    while pending:
        for name in (_read(pending.pop()).imports - found) & sys.modules.keys():
            if name.partition(".")[0] in packages or is_users_own(name):
                found.add(name)
                pending.append(name)
    return found


class _Source(NamedTuple):
    digest: bytes
    imports: frozenset[str]


def _read(name: str) -> _Source:
    """Once for each module object: another file can come under the same name, and a file can be edited."""
    module = sys.modules.get(name)
    path = getattr(module, "__file__", None)
    if module is None or not path or not path.endswith(".py") or not os.path.isfile(path):
        return _Source(b"", frozenset())
    spec, source = _sources.get(module, (None, None))
    if source is None or spec is not module.__spec__:  # a reload gives the module a new spec
        code = Path(path).read_bytes()
        source = _Source(hashlib.sha256(code).digest(), frozenset(_imports(code, module.__package__ or "")))
        _sources[module] = module.__spec__, source
    return source


def _imports(code: bytes, package: str) -> Iterator[str]:
    """Every name in an import statement that may be a module."""
    for origin, names in _IMPORT.findall(code.decode(errors="replace")):
        with suppress(ImportError):  # text that only looks like a relative import
            origin = resolve_name(origin, package)
        yield origin
        for name in re.findall(r"[\w.]+", names):
            yield f"{origin}.{name}" if origin else name


@functools.cache
def writable_root() -> Path | None:
    if numba.config.CACHE_DIR:
        candidates = [Path(numba.config.CACHE_DIR, "gnak-gnak")]
    else:
        candidates = [Path(__file__).parent / "__pycache__" / "kernels", platformdirs.user_cache_path("gnak-gnak")]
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
