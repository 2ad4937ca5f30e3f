"""Policies that are loaded by name from a user's code. Each copy runs in a process of its own."""

import os
import pickle
import random
import secrets
import sys
import threading
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from agents.hosting.remote import Crashed, Remote
from agents.loading.guest import Entry, Facts, Files, Guest, Program
from agents.loading.sources import HASHED
from agents.loading.user_code import NamedCode
from agents.policies.base import Policy, digest_of
from agents.policies.custom import PerSeat
from agents.policies.determinization import SearchWith
from gnak_env import Game, Rules
from gnak_env.engine import STATE
from gnak_env.engine.events import LOG_FIELDS
from gnak_env.game import game_at, origin_of, states_of
from gnak_env.history.past import with_room


class Source:
    """What all the copies of a named policy share."""

    facts: Facts

    def __init__(self, entry: Entry, seed: int) -> None:
        self.entry, self.files = entry, Files({}, frozenset())
        # A program that seeds the global generators gets the same draws from its policies each time.
        torch_seed = getattr(sys.modules.get("torch"), "initial_seed", int)()
        self._seed = digest_of(seed, random.getstate(), pickle.dumps(np.random.get_state()).hex(), torch_seed)
        self._hosts = 0

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _seed=secrets.token_hex())  # or all the chunks of a match on Ray would draw alike

    def start_host(self) -> Remote:
        self._hosts += 1
        seed = int(digest_of(self._seed, self._hosts)[:15], 16)
        names_torch = b"torch" in (self.entry.named.code or b"")
        libraries = self.facts.libraries if hasattr(self, "facts") else ["torch"] * names_torch
        return Remote(Guest, self.entry, Program.now(), seed, self.files, libraries=libraries)

    def note(self, files: Files) -> None:
        read = {path: digest for path, digest in files.read.items() if path not in self.files.written}
        self.files = Files({**read, **self.files.read}, files.written | self.files.written)
        sys.audit(HASHED, self.files.read)  # this process may be the host of a policy that plays with this one

    @property
    def sha256(self) -> str:
        """Of the contents alone, so that it does not depend on where the files lie."""
        named, facts, hashes = self.entry.named, self.facts, self.files.read
        others = hashes.keys() - {facts.named_file, *facts.argument_files}
        own = digest_of(
            hashes[facts.named_file] if facts.named_file else named.source,
            named.name,
            facts.argument_sha256 or named.argument,
            sorted((path.name, hashes[path]) for path in others),
        )
        return self.entry.around.sha256_with(own) if self.entry.around else own


class Hosted(Policy):
    """One copy. Its process starts when it is first needed, and again if it has ended.

    `original` is the first copy. The others are made from it by pickling if the user's code cannot be run again.
    """

    def __init__(self, source: Source, original: "Hosted | None" = None, packed: bytes | None = None) -> None:
        self._source, self._original, self._packed = source, original, packed
        self._remote: Remote | None = None
        self._locks: dict[int, threading.RLock] = {}
        self._has_played, self.name = False, source.entry.name
        for fact in ("is_stateless", "games_at_once", "rows_at_once", "trained_rules", "argument_sha256"):
            setattr(self, fact, getattr(source.facts, fact))

    @classmethod
    def load(cls, entry: Entry, seed: int) -> "Hosted":
        source = Source(entry, seed)
        try:
            remote = source.start_host()
            source.facts = remote.call("load", None)
        except Crashed as crash:
            raise ValueError(f"cannot load {entry.name}: {crash}") from None
        source.note(source.facts.files)
        first = cls(source)
        first._remote = remote
        return first

    def another(self, packed: bytes | None = None) -> "Hosted":
        return Hosted(self._source, self._original or self, packed)

    @property
    def sha256(self) -> str:  # type: ignore[override]
        return self._source.sha256

    @property
    def files(self) -> Mapping[Path, str]:  # type: ignore[override]
        return self._source.files.read

    @property
    def _lock(self) -> threading.RLock:
        return self._locks.setdefault(os.getpid(), threading.RLock())  # a fork may copy one that is held

    def started(self) -> Remote:
        with self._lock:
            if not (self._remote and self._remote.is_open):
                self._remote = self._start()
            return self._remote

    def _start(self) -> Remote:
        packed, cause = self._packed or (self._original and self._original._packed), ""
        if not packed:
            try:
                (remote := self._source.start_host()).call("load", self._source.facts)
                return remote
            except (ValueError, OSError, Crashed) as error:
                # Its files have changed or gone, or its code cannot run twice. Every seat must play the same policy.
                packed, cause = self._original and self._original._pack(), str(error)
        if not packed:
            raise ValueError(f"the policy {self.name} cannot be pickled, nor loaded again: {cause}")
        try:
            (remote := self._source.start_host()).call("unpack", packed)
        except Exception as error:
            raise ValueError(f"the policy {self.name} cannot be unpickled: {type(error).__name__}: {error}") from error
        return remote

    def _pack(self) -> bytes | None:
        with self._lock, suppress(Exception):  # pickling raises whatever the object's own code does
            if self._remote and self._remote.is_open:
                return self._remote.call("pack")
        return self._packed

    def __reduce__(self) -> tuple[Any, ...]:
        packed = self._pack() if self._has_played or not self._original else self._packed
        return Hosted, (self._source, self._original, packed)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Hosted":
        return self.another(self._pack() if self._has_played else self._packed)

    def _call(self, method: str, *arguments: Any) -> Any:
        self._has_played |= method != "check_rules"
        with nullcontext() if self.is_stateless else self._lock:
            try:
                answer, files = self.started().call("call", method, *arguments)
            except Crashed as crash:
                raise Crashed(f"{self.name} gave no answer: {crash}") from None
        if files:
            self._source.note(files)
        return answer

    def act(self, game: Game) -> int:
        return self._call("act", _AsItIs(game))

    def rate(self, game: Game) -> dict[int, float]:
        return self._call("rate", _AsItIs(game))

    def check_rules(self, rules: Rules) -> None:
        self._call("check_rules", rules)

    def __call__(self, observations: ArrayLike, masks: ArrayLike) -> Any:
        return self._call("__call__", observations, masks)

    def __getattr__(self, name: str) -> Any:
        if name in ("values_by_chance", "rates_by_chance"):
            return getattr(self._source.facts, name)
        if name[0] == "_" or name not in self._source.facts.methods:
            raise AttributeError(f"the policy has no attribute {name!r}")
        return partial(self._call, name)


class _AsItIs:
    """Pickles a game's arrays. Its own pickle is made to last, and takes longer than most policies do to answer."""

    def __init__(self, game: Game) -> None:
        self._game = game

    def __reduce__(self) -> tuple[Any, ...]:
        game, (past, actions) = self._game, origin_of(self._game)
        origin = past._replace(states=past.states.tobytes(), log=past.log[: past.length].tobytes())  # type: ignore[arg-type]
        return _game_from, (states_of(game).tobytes(), game.rules, origin, actions)


def _game_from(states: bytes, rules: Rules, origin: Any, actions: bytearray) -> Game:
    now, then = (np.frombuffer(bytearray(each), STATE) for each in (states, origin.states))
    log = with_room(np.frombuffer(origin.log, np.int8).reshape(-1, LOG_FIELDS), origin.length, origin.length)
    return game_at(now, rules, origin._replace(states=then, log=log), actions)


class LoadedPolicy(PerSeat):
    """A policy that was loaded by name: each seat's copy comes from a fresh run of the user's code."""

    unseated: Hosted

    def __init__(self, named: NamedCode, name: str, seed: int, device: str, around: SearchWith | None = None) -> None:
        entry = Entry(named, name, around, device, os.getcwd(), Program.now().import_path)
        self._hold(Hosted.load(entry, seed))

    def _make_copy(self) -> Policy:
        return self.unseated.another()

    def copy_for_seat(self, seat: int) -> Policy:
        copy = super().copy_for_seat(seat)
        cast(Hosted, copy).started()  # now, so that loading is not timed as thinking
        return copy
