"""The files that a user's code comes from, and their hashes."""

import ast
import hashlib
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, source_from_cache
from pathlib import Path
from types import CodeType
from typing import Any

from agents.storage.writing import sha256_of
from gnak_env.modules import OUR_PACKAGES, is_installed

HASHED = "agents.hashed"
"""An audit event with a mapping of files to hashes, for files that another process has read on this one's behalf."""

_ROOT = Path(__file__).parents[2]
_OURS = tuple(f"{_ROOT / package}{os.sep}" for package in OUR_PACKAGES)
_SYSTEM = ("/dev/", "/etc/", "/proc/", "/run/", "/sys/", "/usr/lib", "/usr/share/", f"~{os.sep}.", "~/Library/")
_CACHES = ("SYSTEMROOT", "APPDATA", "LOCALAPPDATA", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR")


class Sources:
    """As a finder in `sys.meta_path`, it notes each of the user's modules as it is imported.

    `package` counts as the user's even if it is installed. A module that is already in `hashes` must not have changed.
    """

    def __init__(self, package: str | None, hashes: Mapping[Path, str]) -> None:
        self._package, self.hashes, self._written = package, dict(hashes), set[Path]()
        self._hashing, self._is_noting = threading.local(), False
        self.opened = set[str]()  # at any time, also in play
        self.after_import: dict[str, Callable[[Any], None]] = {}

    def install(self) -> None:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, [str(_ROOT)] if name in OUR_PACKAGES else path, target)
        if spec and name in self.after_import:
            run = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (run(module), self.after_import[name](module))
        elif spec and spec.origin and spec.loader and self._is_users(name, spec.origin):
            if type(spec.loader) is SourceFileLoader:
                spec.loader = _FromSource(name, spec.origin, self)
            else:
                self.hashes[Path(spec.origin)] = sha256_of(Path(spec.origin))
        return spec

    def _is_users(self, name: str, origin: str) -> bool:
        return not origin.startswith(_OURS) and (name.partition(".")[0] == self._package or not is_installed(origin))

    def compiled(self, path: Path, code: bytes) -> CodeType:
        digest = hashlib.sha256(code).hexdigest()
        if self.hashes.setdefault(path, digest) != digest:
            raise ImportError(f"{path} has changed since the policy was loaded")
        return compile(code, path, "exec", dont_inherit=True)

    def note_late_imports(self) -> None:
        """The modules that functions would import when they are called, and those that these import."""
        pending = [(path, True) for path in list(self.hashes) if path.suffix == ".py"]
        while pending:
            path, has_run = pending.pop()
            with suppress(OSError, SyntaxError, ValueError):
                nodes = list(ast.walk(ast.parse(path.read_bytes())))
                if has_run:
                    nodes = [node for each in nodes if isinstance(each, ast.FunctionDef) for node in ast.walk(each)]
                for name, level in _imports(nodes):
                    for file in self._files_of(name, path.parents[level - 1] if level else None):
                        if file not in self.hashes:
                            self.hashes[file] = sha256_of(file)
                            pending.append((file, False))

    def _files_of(self, name: str, folder: Path | None) -> Iterator[Path]:
        """Those that importing the name would run. With a folder the import is relative."""
        parts, folders = name.split("."), [folder] if folder else []
        if not folder and (spec := find_spec(parts[0])):
            places = spec.submodule_search_locations or [spec.origin or ""]
            folders = [Path(at).parent for at in places if os.path.isabs(at) and self._is_users(name, at + os.sep)]
        for root in folders:
            for count in range(1, len(parts) + 1):
                stem = root.joinpath(*parts[:count])
                yield from filter(Path.is_file, (stem / "__init__.py", stem.with_name(f"{stem.name}.py")))

    @contextmanager
    def noting_what_is_read(self) -> Iterator[None]:
        """Also note the data, such as weights, that Python opens meanwhile."""
        tempfile.gettempdir()  # which opens files the first time
        self._is_noting = True
        sys.addaudithook(self._hear)
        yield
        self._is_noting = False

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int) and not arguments[2] & (os.O_WRONLY | os.O_CREAT):
            self.opened.add(os.path.abspath(os.fsdecode(arguments[0])))
        if not self._is_noting:  # a hook cannot be removed
            return
        if event == HASHED:
            self.hashes.update(arguments[0])
        elif event == "open" and not isinstance(arguments[0], int) and not hasattr(self._hashing, "path"):
            self._hashing.path = os.fsdecode(arguments[0])
            with suppress(OSError, ValueError):
                self._note(Path(os.path.abspath(self._hashing.path)), arguments[2])
            del self._hashing.path

    def _note(self, path: Path, flags: int) -> None:
        if path.suffix == ".pyc":
            path = Path(source_from_cache(str(path)))
        if flags & (os.O_WRONLY | os.O_CREAT):
            self._written.add(path)
        elif path not in self.hashes and path not in self._written and self._is_input(path) and path.is_file():
            self.hashes[path] = sha256_of(path)

    def _is_input(self, path: Path) -> bool:
        """Not a library's, nor the system's. The deepest folder that holds it decides, so code may lie anywhere."""
        of_a_library = path.parent.name == "__pycache__" or path.parent.suffix in (".dist-info", ".egg-info")
        users = [
            os.path.join(folder, "")
            for folder in (Path("/dev/shm"), Path.cwd(), *(file.parent for file in self.hashes.copy()))
        ]
        holding = [folder for folder in (*users, *_folders_of_others()) if str(path).startswith(folder)]
        return not (of_a_library or is_installed(str(path))) and (not holding or max(holding, key=len) in users)

    def inputs(self) -> dict[Path, str]:
        """A file that the code writes itself, such as a log, is none."""
        return {path: digest for path, digest in self.hashes.copy().items() if path not in self._written}


class _FromSource(SourceFileLoader):
    """Python takes cached bytecode for fresh if the file has the same size and was saved in the same second."""

    def __init__(self, name: str, path: str, sources: Sources) -> None:
        super().__init__(name, path)
        self._sources: Sources | None = sources

    def get_code(self, name: str) -> CodeType | None:
        if self._sources is None:  # as in a reload
            return super().get_code(name)
        sources, self._sources = self._sources, None  # a module is pickled with its loader
        return sources.compiled(Path(self.path), self.get_data(self.path))


def _imports(nodes: list[ast.AST]) -> Iterator[tuple[str, int]]:
    """Each name that may be a module, and its number of leading dots."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from ((alias.name, 0) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((".".join(filter(None, (node.module, alias.name))), node.level) for alias in node.names)


def _folders_of_others() -> list[str]:
    caches = [os.path.join(os.environ[name], "") for name in _CACHES if os.environ.get(name)]
    return [*_OURS, *map(os.path.expanduser, _SYSTEM), *caches, os.path.join(tempfile.gettempdir(), "torchinductor_")]


def files_in(folder: Path) -> list[Path]:
    """All the way down, but for hidden ones and Python's cache."""
    files = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if name[0] != "." and name != "__pycache__"]
        files += [Path(parent, name) for name in names if name[0] != "."]
    return sorted(filter(Path.is_file, files))
