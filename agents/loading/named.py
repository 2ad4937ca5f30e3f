"""A policy that is loaded by name from a user's code. The code runs once, in a process of its own."""

import os
import pickle
import random
import secrets
import sys
import threading
import weakref
from collections import deque
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from agents.hosting import cluster
from agents.hosting.remote import Crashed, Remote
from agents.loading.guest import Guest, Program
from agents.loading.sources import HASHED, files_in
from agents.loading.user_code import NamedCode
from agents.network.files import is_weights_file, weights_file
from agents.policies.base import Policy, ScoringPolicy, digest_of
from agents.policies.custom import PerSeat, wrap
from agents.policies.determinization import SearchWith
from agents.policies.sampled import SampledWith
from agents.storage.writing import sha256_of
from gnak_env import Game
from gnak_env.play.players import check_player, takes_games
from gnak_env.play.transcripts import tell
from gnak_env.play.transit import InTransit


def import_path() -> list[str]:
    return [*map(os.path.abspath, sys.path)]


@dataclass(frozen=True)
class Entry:
    """A policy as it was entered. `around` builds another policy on the named one, as `search@` does."""

    named: NamedCode
    name: str
    device: str
    around: SearchWith | SampledWith | None
    seeds: list[int]
    folder: str = field(default_factory=os.getcwd)
    import_path: list[str] = field(default_factory=import_path)

    def sha256(self, facts: dict[str, Any]) -> str:
        """Of the contents alone, so that it does not depend on where the files lie."""
        hashes = facts["files"]
        others = sorted((path.name, hashes[path]) for path in hashes.keys() - {facts["file"], *facts["argument_files"]})
        code = hashes[facts["file"]] if facts["file"] else self.named.source
        own = digest_of(code, self.named.name, facts["argument_sha256"] or self.named.argument, others)
        return self.around.sha256_with(own) if self.around else own


class Loaded:
    """The process of one load. `facts` are what it found, and `packed` is what a pickle has brought."""

    def __init__(self, entry: Entry, facts: Any = None, packed: bytes | None = None) -> None:
        self.entry, self.facts, self._packed, self._environment = entry, facts, packed, dict(os.environ)
        self._remote: Remote | None = None
        self._starting, self.dropped = threading.Lock(), deque[str]()

    def call(self, method: str, *arguments: Any) -> Any:
        remote = self._remote or self.started()
        try:
            return remote.call(method, *arguments)
        except Crashed as crash:
            self._remote = None if self._remote is remote else self._remote
            raise Crashed(f"{self.entry.name} gave no answer: {crash}") from None

    def started(self) -> Remote:
        """After a pickle or a crash, a new process gets the packed players, or else loads the same files."""
        with self._starting:
            if self._remote is None:
                is_again, remote = self.facts is not None, self._unpack(self._packed) if self._packed else self._load()
                if is_again:
                    remote.call("seed", [secrets.randbits(32)] * 3)  # or all the workers would draw alike
                self._remote = remote
            return self._remote

    def _start(self, hashes: dict[Path, str]) -> Remote:
        entry, threads = self.entry, getattr(sys.modules.get("torch"), "get_num_threads", lambda: None)()
        program = Program(entry.folder, [*entry.import_path, *import_path()], sys.argv, entry.seeds, threads)
        return Remote(Guest, entry.named, program, hashes, environment=self._environment)

    def _load(self) -> Remote:
        entry, (files, sha256) = self.entry, _hash_argument(self.entry.named.argument, self.entry.folder)
        has_weights = len(files) == 1 and is_weights_file(*files)
        facts = (remote := self._start(files)).call("load", entry.device, entry.around, has_weights)
        if self.facts and (changed := self.facts["files"].items() ^ facts["files"].items()):
            raise ValueError(f"{entry.name} has to be loaded again, and {min(changed)[0]} has changed meanwhile")
        facts |= {"argument_sha256": sha256, "argument_files": [*files]}
        self.facts = facts | {"sha256": entry.sha256(facts)}
        return remote

    def _unpack(self, packed: bytes) -> Remote:
        self.facts = (remote := self._start(self.facts["files"])).call("unpack", packed) | self.facts
        return remote

    def _pack(self) -> bytes | None:
        with suppress(Exception):  # pickling raises whatever the object's own code does
            if self._remote:
                return self._remote.call("pack")
        return self._packed

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (pickle.dumps((self.entry, self.facts)), self._pack())


def _unpickled(entry_and_facts: bytes, packed: bytes | None) -> Loaded:
    """A Ray worker gets the policy with each task, and keeps its process for the next."""
    return (_kept if cluster.is_worker else _kept.__wrapped__)(entry_and_facts, packed)


@lru_cache(8)
def _kept(entry_and_facts: bytes, packed: bytes | None) -> Loaded:
    entry, facts = pickle.loads(entry_and_facts)
    return Loaded(entry, facts, packed)


class Hosted:
    """One of the user's objects, as the program sees it. With a `key`, it is one that is made for this alone."""

    def __init__(self, loaded: Loaded, seat: int, key: str | None, match: str) -> None:
        self._loaded, self._seat, self._key, self._match = loaded, seat, key, match
        self.name, self.rows_at_once, self.trained_rules = loaded.entry.name, ScoringPolicy.rows_at_once, ()
        vars(self).update(loaded.facts["values"])
        vars(self).update({fact: loaded.facts[fact] for fact in ("is_stateless", "sha256", "argument_sha256", "files")})
        if key:
            weakref.finalize(self, loaded.dropped.append, key)

    def __getattr__(self, method: str) -> Any:
        if method[0] == "_" or method not in self._loaded.facts["methods"]:
            raise AttributeError(f"the policy has no attribute {method!r}")
        return self._act if method == "act" else partial(self._call, method)

    def _act(self, game: Game) -> Any:
        action, exchanges = self._call("act", game)
        for exchange in exchanges:
            tell(exchange)
        return action

    def _call(self, method: str, *arguments: Any) -> Any:
        dropped = []
        with suppress(IndexError):
            while self._loaded.dropped:
                dropped.append(self._loaded.dropped.pop())
        sent = [InTransit(each) if isinstance(each, Game) else each for each in arguments]
        return self._loaded.call("call", self._seat, self._key, self._match, dropped, method, sent)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._loaded, self._seat, self._key, self._match)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Hosted":
        if not (self._key or self._loaded.facts["by_seat"]):
            return self
        self._loaded.call("copy", self._seat, self._key, key := secrets.token_hex(8), takes_games(self))
        return type(self)(self._loaded, self._seat, key, self._match)

    _copy_for_an_agent = __deepcopy__

    def __repr__(self) -> str:
        return self._loaded.facts["shown"]


class HostedFunction(Hosted):
    def __call__(self, *arguments: Any) -> Any:
        return self._call("__call__", *arguments)


class NamedPolicy(PerSeat):
    def __init__(self, loaded: Loaded) -> None:
        self._loaded, self._match = loaded, secrets.token_hex(8)
        check_player(f"the policy {loaded.entry.named.spec}", self._hosted(0, None))
        self._hold(self._wrapped(0, None))

    def _hosted(self, seat: int, key: str | None) -> Hosted:
        kind = HostedFunction if "__call__" in self._loaded.facts["methods"] else Hosted
        return kind(self._loaded, seat, key, self._match)

    def _wrapped(self, seat: int, key: str | None) -> Policy:
        policy = wrap(hosted := self._hosted(seat, key))
        for fact in ("sha256", "argument_sha256", "files", "trained_rules"):
            setattr(policy, fact, getattr(hosted, fact))
        return policy

    def _make(self, seat: int) -> Policy:
        if takes_games(self) or self._loaded.facts["makes_players"]:
            return self._wrapped(seat, secrets.token_hex(8))
        return self._wrapped(seat, None) if self._loaded.facts["by_seat"] else self.unseated

    def files_read(self) -> list[Path]:
        return [*self.files, *map(Path, self._loaded.call("opened"))]

    def for_new_match(self) -> Policy:
        fresh = NamedPolicy(self._loaded)
        fresh.name = self.name
        return fresh

    def end_process(self) -> None:
        """Even in the middle of a call, which then fails."""
        if remote := self._loaded._remote:
            remote.end()

    def __deepcopy__(self, memo: dict[int, Any]) -> Policy:
        fresh: Any = self.for_new_match()
        fresh._copies = deepcopy(self._copies, memo)
        return fresh


def load_named(
    spec: str, name: str, seed: int, device: str, around: SearchWith | SampledWith | None = None
) -> NamedPolicy:
    """`around` builds another policy on the named one, as `search@` does."""
    loaded = Loaded(Entry(NamedCode.parse(spec), name, device, around, _seeds_from_the_program(seed)))
    try:
        remote = loaded.started()
        if takes_games(policy := NamedPolicy(loaded)):
            remote.call("check_can_start")
    except Crashed as crash:
        raise ValueError(f"cannot load {name}: {crash}") from None
    sys.audit(HASHED, policy.files)  # this process may be the host of a policy that plays with this one
    return policy


def _seeds_from_the_program(seed: int) -> list[int]:
    """A program that seeds a global generator gets the same draws from it in its policies each time."""
    numpy = pickle.dumps(np.random.get_state()).hex()
    torch = sys.modules["torch"].initial_seed() if "torch" in sys.modules else numpy
    return [int(digest_of(seed, state)[:7], 16) for state in (random.getstate(), numpy, torch)]


def _hash_argument(argument: str | None, folder: str) -> tuple[dict[Path, str], str | None]:
    """The files that it names, and one hash for them. Of a run only the weights count."""
    if not argument or not os.path.exists(path := Path(os.path.abspath(Path(folder, os.path.expanduser(argument))))):
        return {}, None
    if path.is_file() or is_weights_file(weights_file(path)):
        return {weights_file(path): (digest := sha256_of(weights_file(path)))}, digest
    files = {file: sha256_of(file) for file in files_in(path)}
    return files, digest_of(*((file.relative_to(path).as_posix(), digest) for file, digest in files.items()))
