"""Names in users' own code: `file.py:name` and `package.module:name`, each with an optional `@ARG`."""

import hashlib
import importlib
import os
import re
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from agents.loading.sources import Sources
from agents.storage.writing import sha256_of
from gnak_env.checks import shown, unknown
from gnak_env.modules import is_installed, is_users_own

NAMED_CODE = re.compile(r"(.*?):\s*([^\W\d]\w*)\s*(?:@(.*))?", re.DOTALL)

_importing = threading.RLock()
_left_here: dict[str, ModuleType] = {}  # by the last `import_here`, as are these folders in `sys.path`
_left_on_path: list[str] = []


@dataclass(frozen=True)
class NamedCode:
    """A name in a user's file or module. A file is read once, so that what is hashed is what runs."""

    spec: str
    source: str
    name: str
    argument: str | None
    folder: Path
    code: bytes | None

    @classmethod
    def parse(cls, spec: str) -> "NamedCode":
        if not (parts := NAMED_CODE.fullmatch(spec.strip())):
            raise ValueError(f"cannot load {spec}: give file.py:name or package.module:name")
        source = parts[1].strip()
        if source == "__main__":
            raise ValueError(f"cannot load {spec}, which would run the program again: pass {parts[2]} itself")
        if not source.lower().endswith(".py"):
            return cls(spec, source, parts[2], parts[3], Path.cwd(), None)  # as `python -m` does
        path = Path(source).expanduser().resolve()
        if not path.is_file():
            raise ValueError(f"cannot load {spec}: there is no file {source}")
        return cls(spec, str(path), parts[2], parts[3], path.parent, path.read_bytes())

    @property
    def module_name(self) -> str:
        if self.code is None:
            return self.source
        return f"gnak_policy_{hashlib.sha256(os.fsencode(self.source)).hexdigest()[:12]}"

    def importable_name(self) -> str:
        """The name by which a `spawn` pool's workers find the file: its own if that is free, and else the main one."""
        with suppress(ImportError, ValueError):
            if self.code is None or getattr(find_spec(Path(self.source).stem), "origin", None) == self.source:
                return self.source if self.code is None else Path(self.source).stem
        return "__mp_main__"

    def sources(self, known: Mapping[Path, str]) -> Sources:
        return Sources(self.module_name.partition(".")[0], known)

    def import_path(self, entries: Sequence[str]) -> list[str]:
        """An installed module wins over a file of its name, and the code's own folder over any other."""
        installed = [entry for entry in entries if is_installed(entry + os.sep)]
        return list(dict.fromkeys([*installed, str(self.folder), *entries]))

    def run(self, sources: Sources, module_name: str) -> tuple[Any, Path | None]:
        """Returns what has the name, and the file that has it. `sources` must be installed."""
        importlib.invalidate_caches()
        try:
            if self.code is None:
                module = importlib.import_module(self.source)
            else:
                module = sys.modules[module_name] = ModuleType(module_name)
                module.__file__ = self.source
                if module_name == "__mp_main__":
                    sys.modules["__main__"] = module
                exec(sources.compiled(Path(self.source), self.code), vars(module))
        except (Exception, SystemExit) as error:
            raise self.failure(error) from error
        if (found := getattr(module, self.name, None)) is None:
            names = [key for key, value in vars(module).items() if key[0] != "_" and not isinstance(value, ModuleType)]
            raise unknown(f"name in {os.path.basename(self.source)}", self.name, names)
        file = Path(name) if (name := getattr(module, "__file__", None)) else None
        if file and file not in sources.hashes:
            sources.hashes[file] = sha256_of(file)
        return found, file

    def make(self, found: Any) -> Any:
        """The policy that the name stands for."""
        try:
            if self.argument is not None:
                return found(self.argument)
            return found() if isinstance(found, type) else found
        except (Exception, SystemExit) as error:
            raise self.failure(error) from error

    def import_here(self) -> tuple[Any, dict[Path, str]]:
        """Run the code and the user's modules that it imports again, in this process, as training must.

        Returns what has the name, and the hash of each file, the named one first. The modules stay until the next call.
        """
        with _importing:
            _clear_last_import()
            before, path, sources = _take_users_modules(), sys.path.copy(), self.sources({})
            sys.path[:] = self.import_path(path)
            sources.install()
            try:
                found, file = self.run(sources, self.module_name)
                sources.note_late_imports()
            finally:
                sys.meta_path.remove(sources)
                fresh = _take_users_modules()
                _left_here.update({name: module for name, module in fresh.items() if name not in before})
                _left_on_path[:] = [entry for entry in sys.path if entry not in path]
                sys.path[:] = [*path, *_left_on_path]
                sys.modules.update(fresh | before)
        for name in sorted(fresh.keys() & before.keys()):
            if (wanted := _place_of(fresh[name])) != (had := _place_of(before[name])):
                raise ValueError(
                    f"cannot load {self.spec}: it imports {name} from {wanted}, but this program has imported {name} "
                    f"from {had}. Rename one of them, or use a new process"
                )
        return found, ({file: sources.hashes[file]} if file else {}) | sources.hashes

    def failure(self, error: BaseException) -> ValueError:
        return ValueError(f"cannot load {self.spec}: {type(error).__name__}: {error}")


def name_of_class(network: Any) -> str:
    """As `--network` would name it."""
    if not isinstance(network, type):
        raise ValueError(f"a network must be a subclass of torch.nn.Module, not {shown(network)}")
    file = str(getattr(sys.modules.get(network.__module__), "__file__", None))
    is_script = file.endswith(".py") and "." not in network.__module__
    return f"{file.removeprefix(os.getcwd() + os.sep) if is_script else network.__module__}:{network.__qualname__}"


def _clear_last_import() -> None:
    for name, module in _left_here.items():
        if sys.modules.get(name) is module:
            del sys.modules[name]
    _left_here.clear()
    sys.path[:] = [entry for entry in sys.path if entry not in _left_on_path]


def _take_users_modules() -> dict[str, ModuleType]:
    """A package with compiled parts stays, since those cannot be imported twice."""
    files = {name: str(sys.modules[name].__file__) for name in list(sys.modules) if is_users_own(name)}
    compiled = {name.partition(".")[0] for name, file in files.items() if file.endswith(tuple(EXTENSION_SUFFIXES))}
    packages = {name.partition(".")[0] for name in files} - compiled - {"__main__", "__mp_main__"}
    packages = {name for name in packages if name in files or not getattr(sys.modules.get(name), "__file__", None)}
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in packages}


def _place_of(module: ModuleType) -> str:
    file = vars(module).get("__file__")
    return os.path.realpath(file) if file else "a folder"
