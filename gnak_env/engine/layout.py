"""The layout of an observation and of the full state. docs/environment.md says what each field means."""

import math
from typing import NamedTuple

import numpy as np

from gnak_env.engine.seven import SEVEN_STEPS
from gnak_env.engine.state import LANE_LENGTH, LARGE_HAND, NUM_PAWNS, NUM_RANKS, NUM_SEATS, NUM_SUITS, OVER, Array
from gnak_env.rules import DEFAULT_RULES, MAX_GATE_OFFSET, MAX_TRACK_LENGTH, Rules, check_rules


class Field(NamedTuple):
    """A named run of an observation: `observation[field.slice].reshape(field.shape)`, from 0 to `high`."""

    start: int
    shape: tuple[int, ...]
    high: int

    @property
    def slice(self) -> slice:
        return slice(self.start, self.start + math.prod(self.shape))


def observation_layout(rules: Rules = DEFAULT_RULES) -> dict[str, Field]:
    """The fields of an observation, in order. Those that depend on the rules come last, so the others never move."""
    length = check_rules(rules).track_length
    shapes_and_highs: dict[str, tuple[tuple[int, ...], int]] = {
        "pawns": ((NUM_SEATS, NUM_PAWNS), length + LANE_LENGTH),
        "entrants": ((NUM_SEATS,), 1),
        "stores": ((NUM_SEATS,), NUM_PAWNS),
        "lanes": ((NUM_SEATS, LANE_LENGTH), 1),
        "hand": ((NUM_RANKS,), NUM_SUITS),
        "hand_sizes": ((NUM_SEATS,), LARGE_HAND),
        "given": ((NUM_RANKS,), 1),
        "received": ((NUM_RANKS,), 1),
        "seen": ((NUM_RANKS,), NUM_SUITS),
        "played": ((NUM_SEATS, NUM_RANKS), NUM_SUITS),
        "phase": ((), OVER),
        "to_move": ((), NUM_SEATS - 1),
        "dealer": ((), NUM_SEATS - 1),
        "fours_left": ((), 2),
        "fives_left": ((), 1),
        "steps_left": ((), SEVEN_STEPS - 1),
        "shared": ((NUM_PAWNS,), 1),
        "track_length": ((), MAX_TRACK_LENGTH),
        "gate_offset": ((), MAX_GATE_OFFSET),
        "idle_switch": ((), 1),
        "track": ((length,), NUM_SEATS),
    }
    if rules.open_hands:
        shapes_and_highs |= {"hands": ((NUM_SEATS, NUM_RANKS), NUM_SUITS), "gifts": ((NUM_SEATS, NUM_RANKS), 1)}
    layout, start = {}, 0
    for name, (shape, high) in shapes_and_highs.items():
        layout[name] = Field(start, shape, high)
        start = layout[name].slice.stop
    return layout


_START = {name: field.start for name, field in observation_layout().items()}
PAWNS, ENTRANTS, STORES, LANES, TRACK = (_START[name] for name in ("pawns", "entrants", "stores", "lanes", "track"))
HAND, HAND_SIZES, GIVEN, RECEIVED = (_START[name] for name in ("hand", "hand_sizes", "given", "received"))
SEEN, PLAYED, PHASE, TO_MOVE, DEALER = (_START[name] for name in ("seen", "played", "phase", "to_move", "dealer"))
FOURS_LEFT, FIVES_LEFT, STEPS_LEFT = (_START[name] for name in ("fours_left", "fives_left", "steps_left"))
SHARED, TRACK_LENGTH, GATE_OFFSET = (_START[name] for name in ("shared", "track_length", "gate_offset"))
IDLE_SWITCH_RULE = _START["idle_switch"]

# The full state is an observation followed by these blocks, each counted by seat and rank.
# With open hands, the observation itself ends with the first two.
ALL_HANDS, ALL_GIFTS, ALL_UNDEALT = range(3)
HIDDEN_SIZE = 3 * NUM_SEATS * NUM_RANKS
OPEN_SIZE = 2 * NUM_SEATS * NUM_RANKS


def observation_size(rules: Rules) -> int:
    return TRACK + rules.track_length + OPEN_SIZE * rules.open_hands


def observation_high(rules: Rules) -> Array:
    """The largest value of each entry of an observation."""
    fields = observation_layout(rules).values()
    return np.concatenate([np.full(math.prod(field.shape), field.high, np.int8) for field in fields])


def full_state_high(rules: Rules) -> Array:
    return np.concatenate([observation_high(rules), np.full(HIDDEN_SIZE, NUM_SUITS, np.int8)])
