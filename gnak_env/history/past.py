"""What a seat has seen happen: as events, and as an information state."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gnak_env.engine import events, layout, loops
from gnak_env.engine.events import EVENT_KINDS, LOG_FIELDS
from gnak_env.engine.state import DEALING, Array, copy_of
from gnak_env.formats.places import Place, place_at
from gnak_env.history.moves import distance_in_words
from gnak_env.rules import CARDS, SEATS, Rules, as_stored

FROM_THE_START = (b"",) * len(SEATS)
EMPTY_LOG = np.zeros((64, LOG_FIELDS), np.int8)


@dataclass(frozen=True)
class Event:
    """Something that a seat saw happen. `str(event)` says it in words."""

    kind: str  # one of EVENT_KINDS
    seat: str  # that acted, or that got the card
    card: str | None = None  # None for a deal, and for another seat's gift
    steps: int = 0  # of a move or a share; for a deal, the cards in a hand
    owner: str | None = None  # of the pawn that moved
    source: Place | None = None
    target: Place | None = None
    switched: str | None = None  # the opponent whose pawn went from `target` to `source`
    eaten: tuple[str, ...] = ()  # the owner of each pawn that was eaten

    def __str__(self) -> str:
        pawn = "its pawn" if self.owner == self.seat else f"{self.owner}'s pawn"
        words = {
            "deal": f"deals {self.steps} cards each",
            "dealt": f"is dealt the {self.card}",
            "give": f"gives the {self.card}" if self.card else "gives a card",
            "received": f"receives the {self.card}",
            "discard": f"discards the {self.card}",
            "enter": f"plays the {self.card} and enters {pawn}",
            "switch": f"plays the J and switches {pawn} on {self.source} with {self.switched}'s on {self.target}",
            "idle_switch": "plays the J to no effect",
        }.get(self.kind)
        if words is None:
            card = "a share of the 7" if self.kind == "share" else f"the {self.card}"
            words = f"plays {card} and moves {pawn} on {self.source} {distance_in_words(self.steps)} to {self.target}"
        meal = ", eating " + " and ".join(f"a pawn of {seat}" for seat in self.eaten) if self.eaten else ""
        return f"{self.seat} {words}{meal}"


class Past(NamedTuple):
    """A game's history up to some state. It is never changed, so copies of a game share it."""

    states: Array  # the game at that point, as an array of one
    openings: tuple[bytes, ...] | None  # each seat's observation where the history begins. None: it begins here
    log: Array = EMPTY_LOG
    length: int = 0  # of the log's part that is written
    is_one_seats: bool = False  # as in a game that was resampled for that seat

    def extended(self, actions: bytearray, openings: tuple[bytes, ...], owns_log: bool) -> "Past":
        """The log's one owner writes on behind its end, where those who share it never read. Others get a copy."""
        states, log, length, left = copy_of(self.states), self.log, self.length, np.frombuffer(actions, np.uint8)
        while len(left):
            if not owns_log or length + events.MOST_IN_A_STEP > len(log):
                log = with_room(log, length, length + 3 * len(left) + events.MOST_IN_A_STEP)
            played, length = events.log_actions(states, left, log, length)
            left = left[played:]
        return Past(states, openings, log, length)

    def known_to(self, seat: int, states: Array) -> "Past":
        """With all that the seat has not seen left out, for a game that now stands at `states`."""
        log = np.zeros_like(self.log)
        openings = tuple(opening * (other == seat) for other, opening in enumerate(self.openings or ()))
        return Past(states, openings, log, events.keep_seen(self.log, self.length, seat, log), is_one_seats=True)

    def events(self, seat: int, rules: Rules) -> list[Event]:
        seen = self.known_to(seat, self.states)
        return [_event(row.tobytes(), rules) for row in seen.log[: seen.length]]


def with_room(log: Array, length: int, room: int) -> Array:
    """A copy of a log, or of a batch of logs, that can hold so many events."""
    larger = np.zeros((*log.shape[:-2], 1 << (room - 1).bit_length(), LOG_FIELDS), np.int8)
    larger[..., :length, :] = log[..., :length, :]
    return larger


def is_new(states: Array) -> bool:
    """Whether a game stands as it would at its start, so that nothing can have happened yet."""
    state = states[0]
    if state["phase"] != DEALING or state["round"] or state["dealt"] or state["seen"].any():
        return False
    new = copy_of(states)
    loops.start_one(new, np.zeros(1, np.uint64))
    return state["pawns"].tobytes() == new[0]["pawns"].tobytes()


def openings_of(states: Array, rules: Rules) -> tuple[bytes, ...]:
    """`Past.openings` for a history that begins in this game of one."""
    if is_new(states):
        return FROM_THE_START
    views, seats = np.empty((len(SEATS), layout.observation_size(rules)), np.int8), np.arange(len(SEATS))
    loops.observe_games(np.zeros_like(seats), seats, states, views, False)
    return tuple(map(bytes, views))


def information_state(seat: str, rules: Rules, opening: bytes, seen: list[Event], now: Array, round_: int) -> str:
    """The last line follows from the others, but for the first dealer, and for a hand that was resampled."""
    lines = [f"{seat}, with " + ", ".join(f"{option} {value}" for option, value in as_stored(rules).items())]
    if opening:
        lines.append(f"from {fields_in_words(np.frombuffer(opening, np.int8), rules)}")
    return "\n".join([*lines, *map(_words, seen), f"round {round_}: {fields_in_words(now, rules)}"])


_words = functools.lru_cache(2**14)(str)
_IMPLIED = ("stores", "lanes", "track", "track_length", "gate_offset", "idle_switch")


def fields_in_words(observation: Array, rules: Rules) -> str:
    values = observation.tolist()
    return ", ".join(f"{name} {' '.join(map(str, values[part]))}" for name, part in _parts(rules) if any(values[part]))


@functools.cache
def _parts(rules: Rules) -> list[tuple[str, slice]]:
    return [(name, field.slice) for name, field in layout.observation_layout(rules).items() if name not in _IMPLIED]


@functools.lru_cache(2**14)
def _event(row: bytes, rules: Rules) -> Event:
    fields = np.frombuffer(row, np.int8).tolist()
    kind, seat, card, steps, owner, source, target, switched = fields[: events.EATEN]
    head = EVENT_KINDS[kind], SEATS[seat], CARDS[card - 1] if card else None, steps
    if not events.MOVES <= kind <= events.SWITCHES:
        return Event(*head)
    source, target = (place_at(rules.track_length, rules.gate_offset, owner, each) for each in (source, target))
    eaten = tuple(name for name, count in zip(SEATS, fields[events.EATEN :], strict=False) for _ in range(count))
    return Event(*head, SEATS[owner], source, target, SEATS[switched] if kind == events.SWITCHES else None, eaten)
