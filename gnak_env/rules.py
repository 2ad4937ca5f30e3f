"""The seats, the cards and the options of the game."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from gnak_env.checks import check_integer, check_keys, check_name, shown

ENV_VERSION = 0
"""Rises whenever a rule, a deal, an action or the observation changes."""

SEATS = ("prune", "blanc", "rose", "gris")
"""Clockwise. Seats 0 and 2 are team 0, named prune; seats 1 and 3 are team 1, named blanc."""

CARDS = ("A", "2", "3", "-4", "5", "6", "7", "8", "9", "10", "J", "Q", "K")
"""The ranks, in the order in which actions and observations number them. Suits play no part."""

PHASES = ("deal", "exchange", "play", "split", "over")

MIN_TRACK_LENGTH, MAX_TRACK_LENGTH = 48, 96
MAX_GATE_OFFSET = 8


@dataclass(frozen=True)
class Rules:
    """The options on which tables differ. See docs/rules.md."""

    track_length: int = 72  # squares on the track: a multiple of 4, from 48 to 96
    gate_offset: int = 4  # squares from a gate to its entry, from 1 to 8
    idle_switch: bool = False  # whether a J with no pawns to switch is played to no effect
    max_rounds: int = 200  # after which the game is cut off, with no winner
    pawns: int = 4  # that each seat must bring home
    exchange: bool = True  # whether partners swap a card after each deal
    open_hands: bool = False  # whether every seat sees every hand and gift

    def __post_init__(self) -> None:
        limits = {
            "track_length": (MIN_TRACK_LENGTH, MAX_TRACK_LENGTH),
            "gate_offset": (1, MAX_GATE_OFFSET),
            "max_rounds": (1, 10_000),
            "pawns": (1, 4),
        }
        for name, (low, high) in limits.items():
            object.__setattr__(self, name, check_integer(name, getattr(self, name), low, high))
        if self.track_length % len(SEATS):
            raise ValueError(f"track_length must be a multiple of 4, not {self.track_length}")
        for name in ("idle_switch", "exchange", "open_hands"):
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise ValueError(f"{name} must be true or false, not {shown(value)}")
            object.__setattr__(self, name, bool(value))

    @classmethod
    def from_dict(cls, options: Mapping[str, Any]) -> "Rules":
        """The inverse of `dataclasses.asdict`. Options left out keep their defaults."""
        return cls(**check_keys("rules", options, [field.name for field in fields(cls)]))


DEFAULT_RULES = Rules()
FIRST_OPTIONS = ("track_length", "gate_offset", "idle_switch", "max_rounds")


def as_stored(rules: Rules) -> dict[str, Any]:
    """For files. A later option is left out at its default, so that the default game's files never change."""
    options = {field.name: getattr(rules, field.name) for field in fields(rules)}
    return {name: value for name, value in options.items() if name in FIRST_OPTIONS or value != getattr(Rules, name)}


def check_rules(rules: object) -> Rules:
    if not isinstance(rules, Rules):
        raise ValueError(f"rules must be a Rules object, such as Rules(track_length=64), not {shown(rules)}")
    return rules


def seat_index(seat: object) -> int:
    return SEATS.index(check_name("seat", seat, SEATS))


def team_index(colour: object) -> int:
    """The team of any of the four colours: 0 for prune and rose, 1 for blanc and gris."""
    return SEATS.index(check_name("team", colour, SEATS)) % 2
