"""Where a pawn is, as people write it: "store", "entrant", an absolute square, or "home1" to "home4"."""

import re
from typing import TypeAlias

from gnak_env.checks import is_integer, shown
from gnak_env.engine.state import LANE_LENGTH, NUM_SEATS, STORE, State

Place: TypeAlias = int | str

LANE_PLACES = tuple(f"home{square}" for square in range(1, LANE_LENGTH + 1))


def entry_square(track_length: int, seat: int) -> int:
    return seat * track_length // NUM_SEATS


def place_of(state: State, seat: int, progress: int) -> Place:
    if progress == state["gate_offset"] and state["entrant"][seat]:
        return "entrant"
    return place_at(int(state["track_length"]), int(state["gate_offset"]), seat, int(progress))


def place_at(track_length: int, gate_offset: int, seat: int, progress: int) -> Place:
    """The place of a pawn that is not an entrant."""
    if progress == STORE:
        return "store"
    if progress > track_length:
        return LANE_PLACES[progress - track_length - 1]
    return (entry_square(track_length, seat) + progress - gate_offset) % track_length


def places_of(state: State, seat: int) -> list[Place]:
    return [place_of(state, seat, progress) for progress in state["pawns"][seat]]


def progress_at(state: State, seat: int, place: Place) -> int:
    length, offset = int(state["track_length"]), int(state["gate_offset"])
    if isinstance(place, int):
        return (place - entry_square(length, seat) + offset - 1) % length + 1
    if place in LANE_PLACES:
        return length + 1 + LANE_PLACES.index(place)
    return offset if place == "entrant" else STORE


def read_place(value: object, track_length: int) -> Place:
    """A place in its usual spelling."""
    if isinstance(value, str):
        word = "".join(value.lower().split())
        if word in ("store", "entrant", *LANE_PLACES):
            return word
        if re.fullmatch(r"-?[0-9]{1,9}", value.strip()):
            value = int(word)
    if not is_integer(value):
        raise ValueError(f'{shown(value)} is not a place: use "store", "entrant", a square or "home1" to "home4"')
    square = int(value)  # type: ignore[call-overload]
    if not 0 <= square < track_length:
        raise ValueError(f"square {shown(square)} is off the track, whose squares are 0 to {track_length - 1}")
    return int(square)
