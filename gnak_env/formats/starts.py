"""The positions that games begin from, packed so that a kernel can draw and place them."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gnak_env.checks import check_integer, check_keys, check_seed
from gnak_env.engine import NUM_ACTIONS, STATE, Array, copy_record, draw, draw_below, kernel, observe, step
from gnak_env.engine.actions import write_mask
from gnak_env.engine.cards import shuffle
from gnak_env.engine.chance import FIRST_DEALER, PLAYERS
from gnak_env.engine.layout import observation_size
from gnak_env.engine.loops import is_random_seat_to_move, random_action
from gnak_env.engine.state import DEALING, EXCHANGING, NUM_SEATS, OVER, blank_states
from gnak_env.formats.consistency import check_pawns_left
from gnak_env.formats.position import POSITION_KEYS, read_position, write_position
from gnak_env.rules import Rules

STARTS_VERSION = 1
NO_START = -1
_START = PLAYERS + 1  # what a number is drawn for, as in engine/chance.py
_OPEN_KEYS = ("dealer", "deck")  # that a position may leave to the seed
_DEALER, _DECK = range(len(_OPEN_KEYS))


class Stretch(NamedTuple):
    """A position, and legal actions from it that leave the game running. It holds one start more than actions."""

    states: Array  # [1] STATE
    actions: bytes = b""
    left_open: tuple[bool, bool] = (False, False)  # for each of _OPEN_KEYS


def read_start(position: object, rules: Rules, seed: int = 0) -> Stretch:
    """A position that a game under these rules can begin from. One that names no rules takes these."""
    fields = check_keys("the position", position, POSITION_KEYS)
    states, own_rules = read_position({**fields, "rules": fields.get("rules") or rules}, seed)
    if own_rules != rules:
        raise ValueError(f"the position has {own_rules}, but the games have {rules}")
    check_can_start(states)
    phase = states["phase"][0]
    is_dealer_open = "dealer" not in fields and phase not in (DEALING, EXCHANGING)
    return Stretch(states, left_open=(is_dealer_open, "deck" not in fields and phase == DEALING))


def check_can_start(states: Array) -> None:
    if states["phase"][0] == OVER:
        raise ValueError("an episode cannot start from a game that is over")
    for seat in range(NUM_SEATS):
        check_pawns_left(states[0], seat)


class Starts:
    """Checked positions for games to begin from, as `read_starts` gives them. It never changes, and it pickles.

    It has the `rules` that they are for, the `files` that they were read from, and a `sha256` of what they hold.
    """

    def __init__(self, stretches: Iterable[Stretch], rules: Rules, files: tuple[Path, ...] = ()) -> None:
        self.rules, self.files = rules, files
        origins, actions, firsts, left_open, digest = bytearray(), bytearray(), [], [], hashlib.sha256()
        for stretch in stretches:
            firsts.append(len(actions))
            left_open.append(stretch.left_open)
            origins += stretch.states.tobytes()
            actions += stretch.actions + b"\0"  # so that each start has the index of the action that follows it
            position = _written(stretch.states, rules, stretch.left_open, has_seed=bool(stretch.actions))
            digest.update(json.dumps([position, stretch.actions.hex()], sort_keys=True).encode())
        if not firsts:
            raise ValueError(f"{files[0] if files else 'starts'} holds no position to start from")
        self.sha256 = digest.hexdigest()
        self._origins, self._actions = np.frombuffer(origins, STATE), np.frombuffer(actions, np.uint8)
        self._firsts, self._left_open = np.array(firsts, np.int64), np.array(left_open, np.bool_)

    def __len__(self) -> int:
        return len(self._actions)

    def __getitem__(self, index: int) -> dict[str, Any]:
        """One position, without what the game's seed decides."""
        index = check_integer("the start's index", index, -len(self), len(self) - 1) % len(self)
        left_open = self._left_open[np.searchsorted(self._firsts, index, "right") - 1]
        return _written(self.states_at(index, 0), self.rules, left_open, has_seed=False)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<Starts of {len(self):,} position{'s' * (len(self) > 1)}, sha256 {self.sha256[:12]}>"

    def index_for(self, seed: int) -> int:
        """The index of the position that a game of this seed begins from."""
        return int(self.draw(np.array([check_seed(seed)], np.uint64))[0])

    def position_for(self, seed: int) -> dict[str, Any]:
        """The whole position in which a game of this seed begins, for `Game.from_position` or a `Record`."""
        return write_position(self.states_at(self.index_for(seed), seed)[0], self.rules)

    def draw(self, seeds: Array) -> Array:
        """`index_for` of each of `[games] uint64` seeds, which are not checked."""
        indices = np.empty(len(seeds), np.int64)
        _draw(seeds, len(self), indices)
        return indices

    def states_at(self, index: int, seed: int) -> Array:
        """The `[1] STATE` record of a game of this seed at this start. Neither is checked."""
        states = np.empty(1, STATE)
        views = np.empty((1, observation_size(self.rules)), np.int8), np.empty((1, NUM_ACTIONS), np.bool_)
        self.place(np.zeros(1, np.int64), np.array([index], np.int64), np.array([seed], np.uint64), states, *views)
        return states

    def place(self, games: Array, indices: Array, seeds: Array, *batch: Array) -> None:
        """Begin these games of a batch's states, observations and masks. Nothing is checked."""
        stretches = np.searchsorted(self._firsts, indices, "right") - 1
        _place(games, indices, seeds, stretches, self._origins, self._firsts, self._actions, self._left_open, *batch)

    def __getstate__(self) -> dict[str, Any]:
        # The records go by their fields' names, so that they still open when the engine has gained a field.
        return {
            "version": STARTS_VERSION,
            "rules": self.rules,
            "files": [*map(str, self.files)],
            "sha256": self.sha256,
            "origins": {name: self._origins[name].copy() for name in STATE.names or ()},
            "actions": self._actions,
            "firsts": self._firsts,
            "left_open": self._left_open,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > STARTS_VERSION:
            raise ValueError(f"this release opens starts up to version {STARTS_VERSION}, not {state['version']}")
        self.rules, self.files, self.sha256 = state["rules"], tuple(map(Path, state["files"])), state["sha256"]
        self._actions, self._firsts, self._left_open = (state[key].copy() for key in ("actions", "firsts", "left_open"))
        self._origins = blank_states(len(self._firsts), self.rules)
        for name, values in state["origins"].items():
            self._origins[name] = values


StartsSpec: TypeAlias = Starts | str | os.PathLike[str] | Iterable[Any]
"""What `read_starts` takes."""


def _written(states: Array, rules: Rules, left_open: Iterable[bool], has_seed: bool) -> dict[str, Any]:
    left_out = [key for key, is_open in zip(_OPEN_KEYS, left_open, strict=True) if is_open] + ["seed"] * (not has_seed)
    return {key: value for key, value in write_position(states[0], rules).items() if key not in left_out}


@kernel
def _draw(seeds: Array, count: int, indices: Array) -> None:
    for row in range(len(seeds)):
        indices[row] = draw_below(draw(seeds[row], _START), 0, count)


@kernel
def _place(
    games: Array, indices: Array, seeds: Array, stretches: Array,
    origins: Array, firsts: Array, actions: Array, left_open: Array,
    states: Array, observations: Array, masks: Array,
) -> None:  # fmt: skip
    for row in range(len(games)):
        game, stretch = states[games[row]], stretches[row]
        copy_record(game, origins[stretch])
        for index in range(firsts[stretch], indices[row]):
            step(game, np.int64(actions[index]))  # type: ignore[arg-type]
        game.seed = seeds[row]  # or all the games from one start would have the same later rounds, and next game
        if left_open[stretch, _DEALER]:
            game.dealer = draw_below(game.seed, FIRST_DEALER, NUM_SEATS)
        if left_open[stretch, _DECK]:
            shuffle(game)
        observe(game, game.to_move, observations[games[row]])
        write_mask(game, masks[games[row]])


@kernel
def find_random_moves(games: Array, random_seats: int, states: Array, waiting: Array, actions: Array) -> int:
    """List the games that begin at a random seat, with its action, and return their number."""
    count = 0
    for index in games:
        if is_random_seat_to_move(states[index], random_seats):
            waiting[count], actions[count] = index, random_action(states[index])
            count += 1
    return count
