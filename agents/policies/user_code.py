"""Loads users' own policies: `file.py:name` and `package.module:name`, each with an optional `@ARG`."""

import hashlib
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from agents.network.files import is_weights_file, weights_file
from agents.packing import pack, unpack
from agents.policies.base import Policy
from agents.policies.custom import ObjectPolicy, PerSeat, wrap
from agents.policies.network import load_network
from agents.policies.workspace import Workspace
from agents.runs import warn_if_unfinished
from agents.storage import sha256_of
from gnak_env.checks import unknown
from gnak_env.players import WAYS_TO_ACT, check_player

NAMED_CODE = re.compile(r"(.*?):\s*([^\W\d]\w*)\s*(?:@(.*))?", re.DOTALL)


@dataclass(frozen=True)
class NamedCode:
    """A name in a user's file or module. A file is read once, so every copy runs the same code."""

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
        if not source.lower().endswith(".py"):
            return cls(spec, source, parts[2], parts[3], Path.cwd(), None)  # as `python -m` does
        path = Path(source).expanduser().resolve()
        if not path.is_file():
            raise ValueError(f"cannot load {spec}: there is no file {source}")
        return cls(spec, str(path), parts[2], parts[3], path.parent, path.read_bytes())

    def run(self) -> tuple[Any, Workspace, dict[Path, str]]:
        """Run the user's code afresh. Returns what has the name, and the hash of each file, the named one first."""
        try:
            workspace = Workspace(self.folder, self.source.partition(".")[0] if self.code is None else None)
            module = (
                workspace.run_module(self.source)
                if self.code is None
                else workspace.run_file(Path(self.source), self.code)
            )
        except (Exception, SystemExit) as error:
            raise self.failure(error) from error
        if (found := getattr(module, self.name, None)) is None:
            names = [key for key, value in vars(module).items() if key[0] != "_" and not isinstance(value, ModuleType)]
            raise unknown(f"name in {os.path.basename(self.source)}", self.name, names)
        paths = [Path(getattr(module, "__file__", None) or ""), *workspace.files()]
        hashes = {} if self.code is None else {paths[0]: hashlib.sha256(self.code).hexdigest()}
        return (
            found,
            workspace,
            hashes | {path: sha256_of(path) for path in paths if path.is_file() and path not in hashes},
        )

    def failure(self, error: BaseException) -> ValueError:
        return ValueError(f"cannot load {self.spec}: {type(error).__name__}: {error}")


@dataclass(frozen=True)
class Loader:
    """Makes one copy of a named policy. `around` builds another policy on it, as `search@` does."""

    named: NamedCode
    name: str
    around: Callable[[Any], Any] | None = None

    def __call__(self) -> ObjectPolicy:
        named = self.named
        argument_file = weights_file(Path(os.path.expanduser(named.argument or ""))).absolute()
        argument_hash = sha256_of(argument_file) if named.argument and os.path.isfile(argument_file) else None
        found, workspace, hashes = named.run()
        with workspace.entered():
            player = self._make(found)
        check_player(f"the policy {named.spec}", player)
        policy = wrap(self.around(player) if self.around else player)
        policy.name, policy.argument_sha256, policy.reload = self.name, argument_hash, self
        policy.sha256 = next(iter(hashes.values()), None)
        policy.files = hashes | ({argument_file: argument_hash} if argument_hash else {})
        # Entering takes a lock, which would keep threads from sharing a stateless policy.
        if not policy.is_stateless or workspace.may_import_later():
            policy.context = workspace.entered
        return policy

    def _make(self, found: Any) -> Any:
        argument = self.named.argument
        if argument is not None and _is_network(found) and is_weights_file(weights_file(Path(argument).expanduser())):
            from agents.training.module_design import ModuleDesign

            warn_if_unfinished(run := Path(argument).expanduser())
            return load_network(run, ModuleDesign.loader(found, self.named))
        try:
            if argument is not None:
                return found(argument)
            return found() if isinstance(found, type) else found
        except (Exception, SystemExit) as error:
            raise self.named.failure(error) from error


def _is_network(found: object) -> bool:
    module_class = getattr(sys.modules.get("torch.nn"), "Module", ())
    is_module = isinstance(found, type) and issubclass(found, module_class)
    return is_module and not any(hasattr(found, way) for way in WAYS_TO_ACT)


class LoadedPolicy(PerSeat):
    """A policy that was loaded by name: each seat's copy comes from a fresh run of the user's code."""

    def _make_copy(self) -> Policy:
        with suppress(ValueError, OSError):
            if (copy := super()._make_copy()).files == self.files:
                return copy
        # Its files have changed or gone, or its code cannot run twice. Every seat must still play the same policy.
        return unpack(pack(self.unseated))
