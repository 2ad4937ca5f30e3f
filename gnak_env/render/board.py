"""The empty board: the track, the gates, the entries and the lanes."""

from collections.abc import Iterator
from functools import lru_cache

from gnak_env.formats.places import LANE_PLACES
from gnak_env.render import pieces
from gnak_env.render.geometry import SIZE, Geometry, track_point
from gnak_env.render.pieces import LOOKS
from gnak_env.render.shapes import box, circle, line, polygon, text
from gnak_env.rules import SEATS


@lru_cache(maxsize=16)
def board_layer(geometry: Geometry) -> str:
    outline = [track_point(step / 40) for step in range(160)]
    band = 2 * geometry.radius + 12
    layers: list[str] = [
        box(0, SIZE, SIZE, 0, pieces.FELT),
        polygon(outline, pieces.WOOD, stroke=pieces.RIM, stroke_width=band + 10),
        polygon(outline, pieces.WOOD, stroke=pieces.TRACK, stroke_width=band),
    ]
    for seat in SEATS:
        layers += _lane(geometry, seat)
    layers += _squares(geometry)
    return "".join(layers)


def _squares(geometry: Geometry) -> Iterator[str]:
    """Gates and entries take their seat's tint, and an entry has a ring too."""
    looks = {square: LOOKS[seat] for seat, square in (*geometry.gates.items(), *geometry.entries.items())}
    for square in range(geometry.track_length):
        at, radius, look = geometry.points[str(square)], geometry.radius - 2, looks.get(square)
        if look and square in geometry.entries.values():
            yield circle(at, radius + 4, look.colour, stroke=pieces.RIM, stroke_width=1.5)
        yield circle(at, radius - 1, look.tint if look else pieces.HOLE)
        yield text(at, str(square), min(17, radius), pieces.INK if look else pieces.ENGRAVING)


def _lane(geometry: Geometry, seat: str) -> Iterator[str]:
    """The lane from its gate, and arrows that show the way round."""
    look, gate = LOOKS[seat], geometry.points[str(geometry.gates[seat])]
    squares = [geometry.points[geometry.spot(seat, place)] for place in LANE_PLACES]
    yield line((gate, squares[0]), look.colour, 12)
    yield line((squares[0], squares[-1]), look.colour, 2 * geometry.radius + 20)
    yield line((squares[0], squares[-1]), look.tint, 2 * geometry.radius + 12)
    for depth, at in enumerate(squares, 1):
        yield circle(at, geometry.radius - 3, pieces.PAPER, stroke=pieces.HOLE, stroke_width=1, opacity=0.7)
        yield text(at, str(depth), min(17, geometry.radius - 2), pieces.ENGRAVING)
    outward = gate / abs(gate)
    for side in (1, -1):
        for distance in (262, 282, 302):
            chevron = (outward * (distance + side * corner) for corner in (5 + 53j, -5 + 62j, 5 + 71j))
            yield line(chevron, pieces.TRACK, 4)
