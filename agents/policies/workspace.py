"""Runs a user's code afresh, with the modules beside it kept apart from those of every other load."""

import hashlib
import importlib
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from gnak_env.modules import OUR_PACKAGES, is_installed

_ONE_AT_A_TIME = threading.RLock()
_LATE_IMPORT = re.compile(rb"^[ \t]+(from|import) |import_module", re.MULTILINE)


class Workspace:
    """While it is entered, `import model` gives its folder's `model.py`, as a module that no one else has."""

    def __init__(self, folder: Path, package: str | None = None) -> None:
        self._folder, self._modules = folder, dict[str, ModuleType]()
        importlib.invalidate_caches()
        self._names = {entry.stem for entry in folder.iterdir() if entry.suffix in ("", ".py")} | {package or ""}
        self._names = {name for name in self._names if self._is_private(name)}
        self._reach_from_outside()

    def _is_private(self, name: str) -> bool:
        """An installed module wins over a file of its name, and any module over a mere folder."""
        if not name.isidentifier() or name in (*OUR_PACKAGES, *sys.stdlib_module_names, "__main__"):
            return False
        try:
            elsewhere = find_spec(name)
        except ValueError:  # it was made by hand, and cannot be imported again
            return False
        if elsewhere is None:
            return True
        return not any(map(is_installed, [elsewhere.origin or "", *(elsewhere.submodule_search_locations or ())]))

    def _reach_from_outside(self) -> None:
        """For the threads that the user's code starts, and for Numba, which imports a kernel's module by name."""
        if str(self._folder) not in sys.path:
            sys.path.append(str(self._folder))

    def run_file(self, path: Path, code: bytes) -> ModuleType:
        name = f"gnak_policy_{hashlib.sha256(os.fsencode(path)).hexdigest()[:12]}"
        sys.modules.setdefault(name, ModuleType(name))  # for Numba. It is empty, so the code is pickled by value
        self._names.add(name)
        self._modules[name] = module = ModuleType(name)
        module.__file__ = str(path)
        with self.entered():
            exec(compile(code, path, "exec", dont_inherit=True), vars(module))
        return module

    def run_module(self, name: str) -> ModuleType:
        """Of an installed package only this one module runs afresh."""
        with self.entered():
            module = importlib.import_module(name)
            spec, is_shared = module.__spec__, name.partition(".")[0] not in (*self._names, *OUR_PACKAGES, "__main__")
            if is_shared and spec and spec.loader and str(spec.origin).endswith(".py"):
                spec.loader.exec_module(module := module_from_spec(spec))
        return module

    def files(self) -> list[Path]:
        """Of the modules that have run in it."""
        return sorted(Path(path) for module in self._modules.values() if (path := vars(module).get("__file__")))

    def may_import_later(self) -> bool:
        return any(_LATE_IMPORT.search(path.read_bytes()) for path in self.files() if path.is_file())

    @contextmanager
    def entered(self) -> Iterator[None]:
        with _ONE_AT_A_TIME:
            if sys.meta_path[0] is self:
                yield
                return
            outside = self._take_modules()
            sys.modules.update(self._modules)
            sys.meta_path.insert(0, self)
            try:
                yield
            finally:
                sys.meta_path.remove(self)
                self._modules = self._take_modules()
                sys.modules.update(outside)

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, [str(self._folder)]) if name in self._names else None
        if spec and spec.origin is None:  # a folder with no __init__.py
            elsewhere = PathFinder.find_spec(name)
            spec.submodule_search_locations = [str(self._folder / name)]
            return None if elsewhere and elsewhere.origin else spec
        return spec

    def _take_modules(self) -> dict[str, ModuleType]:
        names = [name for name in self._names if name in sys.modules]
        if packages := tuple(f"{name}." for name in names if hasattr(sys.modules[name], "__path__")):
            names += [name for name in list(sys.modules) if name.startswith(packages)]
        return {name: sys.modules.pop(name) for name in names}

    def __getstate__(self) -> dict[str, Any]:
        """Functions travel with the modules that they use, so the modules themselves stay behind."""
        empty = {name: None for name in self._modules if name.startswith("gnak_policy_")}
        return {**vars(self), "_modules": empty}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _modules={name: ModuleType(name) for name in state["_modules"]})
        for name, module in self._modules.items():
            sys.modules.setdefault(name, module)
        self._reach_from_outside()
