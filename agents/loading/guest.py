"""A named policy, inside the process that hosts it. Only code that needs the game or our policies imports them."""

import copy
import os
import random
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from agents.hosting.packing import pack, unpack
from agents.loading.user_code import NamedCode
from gnak_env.checks import shown
from gnak_env.modules import is_users_own

METHODS = (
    *("__call__", "act", "act_batch", "act_with_memory", "initial_memory"),
    *("check_rules", "probabilities", "rate", "rate_batch", "value", "logits"),
)
_SECONDS_TO_HANG = 3
_VALUES = ("is_stateless", "games_at_once", "rows_at_once", "trained_rules", "values_by_chance", "rates_by_chance")


class Program(NamedTuple):
    """What a host takes over from the program."""

    folder: str
    import_path: list[str]
    arguments: list[str]
    seeds: list[int]  # for random, NumPy and torch
    torch_threads: int | None


class Guest:
    def __init__(self, named: NamedCode, program: Program, hashes: Mapping[Path, str]) -> None:
        """`hashes` are those of the files that are known already, which must not have changed."""
        self._named, self._program, self._sources = named, program, named.sources(hashes)
        self._players: list[Any] = []  # one, or one for each seat
        self._made: dict[str, Any] = {}  # for one match or one game, by the key that the program has given it
        self._turn, self._turns_by_match = threading.Lock(), dict[str, Any]()
        with suppress(OSError):  # a Ray worker may have no such folder
            os.chdir(program.folder)
        sys.argv, sys.path[:] = program.arguments, named.import_path(program.import_path)
        self._sources.after_import["torch"] = self._set_up_torch
        self._sources.install()
        self.seed(program.seeds)

    def seed(self, seeds: list[int]) -> None:
        random.seed(seeds[0])
        np.random.seed(seeds[1])
        if "torch" in sys.modules:
            sys.modules["torch"].manual_seed(seeds[2])

    def _set_up_torch(self, torch: Any) -> None:
        torch.manual_seed(self._program.seeds[2])
        torch.set_num_threads(self._program.torch_threads or torch.get_num_threads())

    def load(self, device: str, around: Any, has_weights: bool) -> dict[str, Any]:
        """Run the user's code, and return what the program must know of the policy. `around` builds on it."""
        with self._sources.noting_what_is_read():
            found, file = self._named.run(self._sources, self._named.importable_name())
            self._sources.note_late_imports()
            is_network, rewind = has_weights and _is_network(found), self._rewinder()

            def make() -> Any:
                rewind()  # so that the seats' instances draw the same weights
                player = self._network(found, device) if is_network else self._named.make(found)
                return around(player) if around else player

            facts = facts_of(first := make())
            needs_four = isinstance(found, type) and _takes_turns(first) and not is_network
            self._players = [first, *(make() for _ in range(3 * needs_four))]
            self._sources.note_late_imports()
        return facts | {"by_seat": needs_four, "file": file, "files": self._sources.inputs()}

    def _rewinder(self) -> Callable[[], None]:
        """A function that sets the global generators back to where they are now."""
        python, numpy, torch = random.getstate(), np.random.get_state(), sys.modules.get("torch")
        of_torch = torch and torch.get_rng_state()

        def rewind() -> None:
            self.seed(self._program.seeds)  # for a torch that is imported only later
            random.setstate(python)
            np.random.set_state(numpy)
            if torch:
                torch.set_rng_state(of_torch)

        return rewind

    def _network(self, found: type, device: str) -> Any:
        from agents.policies.network import load_users_network

        name, run = self._named.spec.removesuffix(f"@{self._named.argument}"), Path(str(self._named.argument))
        return load_users_network(run.expanduser(), found, name, device, [*self._sources.hashes.values()])

    def call(self, seat: int, key: str | None, match: str, dropped: Iterable[str], method: str, arguments: Any) -> Any:
        """The method's result. That of `act` comes with the prompts and replies behind it."""
        for each in dropped:
            self._made.pop(each, None)
        with self._in_turn(match) if _takes_turns(self._players[0]) else nullcontext():
            if method != "act":
                return getattr(self._player(seat, key), method)(*arguments)
            from gnak_env.play.copies import action_of
            from gnak_env.play.transcripts import Exchange, listening

            exchanges: list[Exchange] = []
            return listening(exchanges.append, action_of, self._player(seat, key), *arguments), exchanges

    @contextmanager
    def _in_turn(self, match: str) -> Iterator[None]:
        """Calls do not overlap. But one that seems to hang holds up only its own match."""
        with self._turns_by_match.setdefault(match, threading.Lock()):
            while not (turn := self._turn).acquire(timeout=_SECONDS_TO_HANG):
                self._turn = threading.Lock() if self._turn is turn else self._turn
            try:
                yield
            finally:
                turn.release()

    def _player(self, seat: int, key: str | None) -> Any:
        player = self._players[seat % len(self._players)]
        if key and key not in self._made:
            from gnak_env.play.players import new_for_seat

            self._made[key] = new_for_seat(player, seat)
        return self._made[key] if key else player

    def check_can_start(self) -> None:
        from gnak_env.play.players import check_can_start

        check_can_start(self._players[0])

    def copy(self, seat: int, key: str | None, new_key: str, takes_games: bool) -> None:
        from gnak_env.play.copies import copy_of_agent

        self._made[new_key] = (copy_of_agent if takes_games else copy.deepcopy)(self._player(seat, key))

    def pack(self) -> bytes:
        """The policy as it is now, with the user's code and all that it has loaded."""
        modules = {name: sys.modules[name] for name in list(sys.modules) if is_users_own(name)}
        try:
            players = pack((self._players, self._made, modules))
        except Exception:  # a global that the policy never uses may be what cannot be pickled
            players = pack((self._players, self._made, {}))
        return pack((sys.path, self._named.importable_name(), players))

    def unpack(self, packed: bytes) -> dict[str, Any]:
        path, module, players = unpack(packed)
        sys.path[:] = self._named.import_path([*sys.path, *path])
        if self._named.code is not None:
            sys.modules[module] = ModuleType(module)  # Numba looks up a kernel's module
        self._players, self._made, modules = unpack(players)
        sys.modules.update(modules)  # for an import inside a function
        return facts_of(self._players[0])


def facts_of(player: Any) -> dict[str, Any]:
    """In plain values, since a class of ours in a pickle would import its package."""
    methods = {name for name in METHODS if callable(getattr(player, name, None)) and not isinstance(player, type)}
    values = {name: getattr(player, name) for name in _VALUES if hasattr(player, name)}
    return {
        "shown": shown(player),
        "methods": methods,
        "values": values,
        "is_stateless": values.get("is_stateless") is True,
        "makes_players": hasattr(player, "new_for_seat"),
    }


def _takes_turns(player: Any) -> bool:
    """Whether it is a batch policy that may keep something between calls."""
    is_batch = not hasattr(player, "act") or hasattr(player, "act_batch") or hasattr(player, "act_with_memory")
    return is_batch and getattr(player, "is_stateless", False) is not True


def _is_network(found: Any) -> bool:
    is_module = isinstance(found, type) and issubclass(found, getattr(sys.modules.get("torch.nn"), "Module", ()))
    return is_module and not any(hasattr(found, way) for way in ("act", "act_batch", "act_with_memory"))
