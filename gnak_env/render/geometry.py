"""Where everything is on the board, under any rules. Every picture is drawn from this.

A point is a complex number, with the origin at the centre and y pointing down, so that multiplying by 1j turns it
clockwise by one seat. A spot is the name of somewhere a pawn can stand: "17", "rose-home1" or "rose-store1".
"""

import cmath
import math
from collections.abc import Sequence
from functools import lru_cache

from gnak_env.engine.state import NUM_PAWNS, NUM_SEATS
from gnak_env.formats.places import LANE_PLACES, Place, entry_square
from gnak_env.history.moves import Move
from gnak_env.rules import SEATS, Rules

SIZE = 1000
PANEL_SIZE = 304
STORE_OFFSET = -34j  # from the centre of a panel
STORE_SPACING = 58

# The track is a cross with round ends and round inner corners.
_REACH, _ARM_RADIUS, _CORNER_RADIUS = 456, 122, 92
_ARM_ARC, _CORNER_ARC = _ARM_RADIUS * math.pi / 2, _CORNER_RADIUS * math.pi / 2
_STRAIGHT = _REACH - 2 * _ARM_RADIUS - _CORNER_RADIUS
_QUARTER = 2 * _ARM_ARC + 2 * _STRAIGHT + _CORNER_ARC
_LANE_START, _LANE_SPACING = 388, 51
_PANEL_CENTRE = -332 + 332j
_LARGEST_RADIUS = 23


def track_point(quarters: float) -> complex:
    """The point that lies this many quarters of a lap clockwise from the tip of the bottom arm."""
    turns, fraction = divmod(quarters, 1)
    point = _half_quarter(min(fraction, 1 - fraction) * _QUARTER)
    if fraction > 0.5:
        point = complex(-point.imag, -point.real)  # the mirror image in the diagonal
    return point * 1j ** int(turns)


def _half_quarter(distance: float) -> complex:
    if distance <= _ARM_ARC:
        return 1j * (_REACH - _ARM_RADIUS) + cmath.rect(_ARM_RADIUS, math.pi / 2 + distance / _ARM_RADIUS)
    distance -= _ARM_ARC
    if distance <= _STRAIGHT:
        return complex(-_ARM_RADIUS, _REACH - _ARM_RADIUS - distance)
    centre = (_ARM_RADIUS + _CORNER_RADIUS) * (-1 + 1j)
    return centre + cmath.rect(_CORNER_RADIUS, (_STRAIGHT - distance) / _CORNER_RADIUS)


class Geometry:
    """The board as seen by the seat at the bottom. Each seat's gate is at the tip of its arm."""

    def __init__(self, rules: Rules, bottom: str) -> None:
        self.track_length = length = rules.track_length
        self.radius = min(_LARGEST_RADIUS, 0.47 * NUM_SEATS * _QUARTER / length)
        self.entries = {seat: entry_square(length, index) for index, seat in enumerate(SEATS)}
        self.gates = {seat: (entry - rules.gate_offset) % length for seat, entry in self.entries.items()}
        self.panels: dict[str, complex] = {}
        self.points = {
            str(square): track_point((square - self.gates[bottom]) % length * NUM_SEATS / length)
            for square in range(length)
        }
        for index, seat in enumerate(SEATS):
            turn = 1j ** ((index - SEATS.index(bottom)) % NUM_SEATS)
            self.panels[seat] = _PANEL_CENTRE * turn
            for depth, place in enumerate(LANE_PLACES):
                self.points[self.spot(seat, place)] = 1j * (_LANE_START - depth * _LANE_SPACING) * turn
            for slot, spot in enumerate(store_spots(seat)):
                self.points[spot] = self.panels[seat] + STORE_OFFSET + (slot - (NUM_PAWNS - 1) / 2) * STORE_SPACING

    def spot(self, seat: str, place: Place) -> str:
        """The spot of a place that is not the store."""
        if place == "entrant":
            return str(self.entries[seat])
        return str(place) if isinstance(place, int) else f"{seat}-{place}"

    def spots(self, seat: str, places: Sequence[Place]) -> list[str]:
        """The spot of each of a seat's pawns."""
        slots = iter(store_spots(seat))
        return [next(slots) if place == "store" else self.spot(seat, place) for place in places]

    def route(self, move: Move) -> list[str]:
        """The spots that the moving pawn visits, from first to last. Empty if the move is not a pawn's."""
        if move.owner is None or move.source is None or move.target is None:
            return []
        target = self.spot(move.owner, move.target)
        if move.kind == "enter":
            return [store_spots(move.owner)[0], target]
        source = self.spot(move.owner, move.source)
        if move.kind == "switch":
            return [source, target]
        lane = [self.spot(move.owner, place) for place in LANE_PLACES]
        if source in lane:
            return lane[lane.index(source) : lane.index(target) + 1]
        in_lane = lane[: lane.index(target) + 1] if target in lane else []
        direction = 1 if move.steps > 0 else -1
        on_track = range(abs(move.steps) - len(in_lane) + 1)
        return [str((int(source) + direction * step) % self.track_length) for step in on_track] + in_lane


@lru_cache(maxsize=16)
def geometry_of(rules: Rules, viewer: str | None) -> Geometry:
    return Geometry(rules, viewer or SEATS[0])


def store_spots(seat: str) -> list[str]:
    return [f"{seat}-store{slot}" for slot in range(1, NUM_PAWNS + 1)]
