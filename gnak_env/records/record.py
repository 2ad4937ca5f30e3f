"""Records: a game as its start and its actions. docs/records.md gives the format."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gnak_env.checks import check_integer, check_keys, check_name, check_seed, is_integer, shown
from gnak_env.engine.actions import NUM_ACTIONS
from gnak_env.engine.layout import observation_size
from gnak_env.engine.state import Array
from gnak_env.formats.position import POSITION_KEYS
from gnak_env.game import Game, IllegalAction
from gnak_env.rules import DEFAULT_RULES, ENV_VERSION, SEATS, Rules, as_stored, check_rules

RECORD_VERSION = 1
RESULTS = ("prune", "blanc", "cut off", "unfinished")

_KEYS = ("version", "environment_version", "rules", "seed", "position", "players", "result", "actions")


class Examples(NamedTuple):
    """A row for each decision of a game, from the side of the seat that took it."""

    observations: Array  # [decisions, 233] int8, under the default rules
    masks: Array  # [decisions, 127] bool
    actions: Array  # [decisions] int64
    seats: Array  # [decisions] int8: an index into SEATS
    outcomes: Array  # [decisions] float32: +1 if the seat's team went on to win, -1 if it lost, else 0


@dataclass(frozen=True)
class Record:
    """A game from its seed, or from a position. It is replayed when it is made, so every Record is a legal game."""

    seed: int
    actions: Sequence[int] = field(repr=False)
    rules: Rules = DEFAULT_RULES
    players: Mapping[str, str] = field(default_factory=dict)  # by seat
    position: Mapping[str, Any] | None = field(default=None, repr=False)
    result: str = field(init=False)  # one of RESULTS

    def __post_init__(self) -> None:
        if not isinstance(self.actions, Sequence | np.ndarray) or isinstance(self.actions, str):
            raise ValueError(f"actions must be a list, not {shown(self.actions)}")
        game = _start(check_seed(self.seed), check_rules(self.rules), self.position)
        position = None if self.position is None else game.to_position()
        for number, action in enumerate(self.actions, 1):
            try:
                game.step(action)
            except IllegalAction as error:
                raise ValueError(f"move {number}: {error}") from None
        tidy = {
            "seed": game.seed,
            "actions": tuple(map(int, self.actions)),
            "rules": game.rules,
            "players": _check_players(self.players),
            "position": position,
            "result": game.winner or ("cut off" if game.phase == "over" else "unfinished"),
        }
        for name, value in tidy.items():
            object.__setattr__(self, name, value)

    def game_after(self, moves: int) -> Game:
        """The game after this many of its actions: 0 gives the start."""
        game = _start(self.seed, self.rules, self.position)
        for action in self.actions[: check_integer("moves", moves, 0, len(self.actions))]:
            game.step(action)
        return game

    def examples(self) -> Examples:
        """What each seat saw and what it chose, for imitation learning."""
        game, count = self.game_after(0), len(self.actions)
        observations = np.empty((count, observation_size(self.rules)), np.int8)
        masks, seats = np.empty((count, NUM_ACTIONS), np.bool_), np.empty(count, np.int8)
        for row, action in enumerate(self.actions):
            seat = str(game.to_move)
            observations[row], masks[row], seats[row] = game.observe(seat), game.action_mask(), SEATS.index(seat)
            game.step(action)
        outcomes = np.zeros(count, np.float32)
        if game.winner:
            outcomes[:] = np.where(seats % 2 == SEATS.index(game.winner), 1, -1)
        return Examples(observations, masks, np.array(self.actions, np.int64), seats, outcomes)

    def to_json(self) -> str:
        """One line of a record file, without its line break."""
        start = self.seed if self.position is None else self.position
        return record_line(self.rules, start, self.players, self.result, self.actions)


def record_line(
    rules: Rules, start: int | Mapping[str, Any], players: Mapping[str, str], result: str, actions: Iterable[int]
) -> str:
    """For a game that is known to be legal, from its seed or its position."""
    fields = {
        "version": RECORD_VERSION,
        "environment_version": ENV_VERSION,
        "rules": as_stored(rules),
        "position" if isinstance(start, Mapping) else "seed": start,
        "players": players,
        "result": result,
        "actions": [*actions],
    }
    return json.dumps(fields, separators=(",", ":"))


def record_from(data: object) -> Record:
    """The record that one parsed line holds."""
    _check_version(data)
    fields = check_keys("the record", data, _KEYS)
    if not is_integer(made_under := fields.get("environment_version", ENV_VERSION)) or made_under != ENV_VERSION:
        raise ValueError(f"the game is from environment version {shown(made_under)}, but this one is {ENV_VERSION}")
    if "actions" not in fields:
        raise ValueError("the record has no actions")
    if "seed" not in fields and fields.get("position") is None:
        raise ValueError("the record has neither a seed nor a position to start from")
    rules = Rules.from_dict(fields.get("rules", {}))
    record = Record(fields.get("seed", 0), fields["actions"], rules, fields.get("players", {}), fields.get("position"))
    if "result" in fields and (stated := check_name("result", fields["result"], RESULTS)) != record.result:
        raise ValueError(f"move {len(record.actions)}: the result is {record.result!r}, but the record says {stated!r}")
    return record


def _check_version(data: object) -> None:
    """Comes first, since a newer version may well have keys that this one does not know."""
    for key, version in data.items() if isinstance(data, Mapping) else ():
        if key.strip().lower() == "version" and not (is_integer(version) and version == RECORD_VERSION):
            raise ValueError(f"this release reads records of version {RECORD_VERSION}, not {shown(version)}")


def _start(seed: int, rules: Rules, position: object) -> Game:
    if position is None:
        return Game(seed, rules)
    game = Game.from_position({"rules": rules, **check_keys("the position", position, POSITION_KEYS)}, seed)
    if rules not in (game.rules, DEFAULT_RULES):
        raise ValueError(f"the record has {rules}, but its position has {game.rules}")
    return game


def _check_players(players: object) -> dict[str, str]:
    names = check_keys("players", players, SEATS)
    for seat, name in names.items():
        if not isinstance(name, str):
            raise ValueError(f"{seat}'s player must be a name, not {shown(name)}")
    return {seat: names[seat].strip() for seat in SEATS if seat in names}
