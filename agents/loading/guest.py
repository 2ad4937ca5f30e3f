"""One copy of a named policy, inside the process that hosts it."""

import os
import random
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from agents.hosting.launcher import LIBRARIES, environment
from agents.hosting.packing import pack, unpack
from agents.loading.sources import files_in
from agents.loading.user_code import NamedCode
from agents.network.files import is_weights_file, weights_file
from agents.policies.afterstate import rates_by_chance, values_by_chance
from agents.policies.base import ScoringPolicy, digest_of
from agents.policies.custom import ObjectPolicy, unwrapped, wrap
from agents.policies.determinization import SearchWith
from agents.policies.network import load_users_network
from agents.storage.writing import sha256_of
from gnak_env import Rules
from gnak_env.play.players import WAYS_TO_ACT, check_player

WRAPPERS_METHODS = ("act_batch", "initial_memory", "act_with_memory")
PLAYERS_METHODS = ("rate_batch", "value", "logits")


@dataclass(frozen=True)
class Entry:
    """A policy as it was entered. `around` builds another policy on the named one, as `search@` does."""

    named: NamedCode
    name: str
    around: SearchWith | None
    device: str
    working_folder: str
    import_path: list[str]
    packed_player: bytes | None = None  # from an older pickle, in the place of the code


class Program(NamedTuple):
    """What a host takes over from the program, as it is when the host starts."""

    environment: dict[str, str]
    arguments: list[str]
    import_path: list[str]
    torch_threads: int | None

    @classmethod
    def now(cls) -> "Program":
        threads = getattr(sys.modules.get("torch"), "get_num_threads", lambda: None)()
        return cls(environment(), sys.argv, [os.path.abspath(entry) for entry in sys.path], threads)


class Files(NamedTuple):
    read: Mapping[Path, str]  # with their hashes. The modules that it says it will import are among them
    written: frozenset[Path]  # such as a cache, which may change while the policy stays the same


class Facts(NamedTuple):
    """What the program must know of a policy without calling it."""

    methods: frozenset[str]
    is_stateless: bool
    games_at_once: int
    rows_at_once: int
    trained_rules: tuple[Rules, ...]
    values_by_chance: bool
    rates_by_chance: bool
    libraries: list[str]
    named_file: Path | None
    argument_files: Mapping[Path, str]
    argument_sha256: str | None
    files: Files  # once it is loaded


class Guest:
    def __init__(self, entry: Entry, program: Program, seed: int, files: Files) -> None:
        """`files` are those that earlier copies have come from."""
        self._entry, self._sources = entry, entry.named.sources(files.read)
        self._known, self._reported = files, 0
        self._policy: ObjectPolicy
        os.environ.clear()
        os.environ.update(program.environment)
        with suppress(OSError):  # a Ray worker may have no such folder
            os.chdir(entry.working_folder)
        sys.argv, sys.path[:] = program.arguments, entry.named.import_path([*entry.import_path, *program.import_path])
        self._sources.install()
        random.seed(seed)  # or the forks of one launcher would all make the same draws
        np.random.seed(seed % 2**32)
        if torch := sys.modules.get("torch"):
            torch.manual_seed(seed)
            torch.set_num_threads(program.torch_threads or torch.get_num_threads())

    def load(self, first: Facts | None) -> Facts:
        """Run the user's code. `first` is what the first copy found, and this one must be the same policy."""
        named, sources = self._entry.named, self._sources
        argument_files, argument_sha256 = _hash_argument(named.argument)
        if first:
            self._check_unchanged(first, argument_files)
        sources.hashes.update(argument_files)
        sources.note_what_is_read()
        if self._entry.packed_player:
            player, named_file = self._unpacked(self._entry.packed_player), None
        else:
            found, named_file = named.run(sources)
            check_player(f"the policy {named.spec}", player := self._make(found))
        sources.note_late_imports()
        if first and (new := sources.inputs().keys() - self._known.read.keys() - self._known.written):
            raise ValueError(f"it now reads {min(new)}, which it did not when it was loaded")
        if self._entry.around:
            try:
                player = self._entry.around(player)
            except ValueError as error:
                raise ValueError(f"cannot load {self._entry.name}: {error}") from None
        policy = self._policy = wrap(player)
        policy.name, player = self._entry.name, unwrapped(policy)
        methods = [name for name in WRAPPERS_METHODS if hasattr(policy, name)]
        methods += [name for name in PLAYERS_METHODS if callable(getattr(player, name, None))]
        return Facts(
            frozenset(methods),
            policy.is_stateless,
            policy.games_at_once,
            getattr(player, "rows_at_once", ScoringPolicy.rows_at_once),
            policy.trained_rules,
            values_by_chance(player),
            rates_by_chance(player),
            [library for library in LIBRARIES if library in sys.modules],
            named_file,
            argument_files,
            argument_sha256,
            self._files(),
        )

    def _check_unchanged(self, first: Facts, argument_files: Mapping[Path, str]) -> None:
        named = self._entry.named
        changed = {path for path, _ in argument_files.items() ^ first.argument_files.items()}
        for path, digest in first.files.read.items():
            is_in_hand = path in argument_files or (named.code is not None and path == first.named_file)
            if not is_in_hand and not (path.is_file() and sha256_of(path) == digest):
                changed.add(path)
        if changed := changed - self._known.written:
            raise ValueError(f"{min(changed)} has changed since it was loaded")

    def _make(self, found: Any) -> Any:
        named = self._entry.named
        argument = named.argument
        if argument is not None and _is_network(found) and is_weights_file(weights_file(Path(argument).expanduser())):
            self._sources.note_late_imports()
            name, files = named.spec.removesuffix(f"@{argument}"), [*self._sources.hashes.values()]
            network = load_users_network(Path(argument).expanduser(), found, name, self._entry.device, files)
            network.name = self._entry.name
            return network
        try:
            if argument is not None:
                return found(argument)
            return found() if isinstance(found, type) else found
        except (Exception, SystemExit) as error:
            raise named.failure(error) from error

    def pack(self) -> bytes:
        """The policy as it is now, with the user's code and all that it has loaded."""
        return pack((sys.path, self._policy))

    def unpack(self, packed: bytes) -> None:
        self._sources.note_what_is_read()
        path, self._policy = self._unpacked(packed)
        sys.path[:] = self._entry.named.import_path([*path, *sys.path])

    def _unpacked(self, packed: bytes) -> Any:
        if (named := self._entry.named).code is not None:
            sys.modules[named.module_name] = ModuleType(named.module_name)  # Numba looks up a kernel's module
        return unpack(packed)

    def call(self, method: str, *arguments: Any) -> tuple[Any, Files | None]:
        """Also returns the files that it has used by now, if there is a new one."""
        answer = getattr(unwrapped(self._policy) if method in PLAYERS_METHODS else self._policy, method)(*arguments)
        reported, self._reported = self._reported, len(self._sources.hashes) + len(self._sources.written)
        return answer, self._files() if self._reported > reported else None

    def _files(self) -> Files:
        return Files(self._sources.inputs(), frozenset(self._sources.written))


def _hash_argument(argument: str | None) -> tuple[dict[Path, str], str | None]:
    """The files that it names, and one hash for them. Of a run only the weights count."""
    if not argument or not os.path.exists(path := Path(os.path.abspath(os.path.expanduser(argument)))):
        return {}, None
    if path.is_file() or is_weights_file(weights_file(path)):
        return {weights_file(path): (digest := sha256_of(weights_file(path)))}, digest
    files = {file: sha256_of(file) for file in files_in(path)}
    return files, digest_of(*((file.relative_to(path).as_posix(), digest) for file, digest in files.items()))


def _is_network(found: object) -> bool:
    module_class = getattr(sys.modules.get("torch.nn"), "Module", ())
    is_module = isinstance(found, type) and issubclass(found, module_class)
    return is_module and not any(hasattr(found, way) for way in WAYS_TO_ACT)
