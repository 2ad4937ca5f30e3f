"""The colours, the pawns and the cards."""

import cmath
import math
from typing import NamedTuple

from gnak_env.render.shapes import box, circle, group, polygon, remembered, text

FELT, PANEL, PANEL_EDGE = "#12302d", "#1b413d", "#2b5a54"
WOOD, TRACK, HOLE, RIM, ENGRAVING = "#d9b87f", "#efdcb2", "#dfc694", "#8f6737", "#7d5f33"
INK, PAPER, MUTED = "#251a20", "#fffaf0", "#a9c7c0"
GOLD, TRAIL, RED = "#ffc93c", "#e8772e", "#c4262e"

CARD_WIDTH, CARD_HEIGHT = 50, 70
_PAWN_RADIUS = 20
SPECIAL_CARDS = ("A", "K", "J", "7", "-4")


class Look(NamedTuple):
    colour: str
    ink: str  # that reads on `colour`
    tint: str
    corners: int  # of the pawn, or 0 for a disc


LOOKS = {
    "prune": Look("#74246a", "#ffffff", "#c79ac0", 0),
    "blanc": Look("#ffffff", INK, "#f7f2e6", 4),
    "rose": Look("#f5739f", INK, "#f9c3d3", 6),
    "gris": Look("#566370", "#ffffff", "#b4bcc2", 5),
}


@remembered
def pawn(at: complex, seat: str, radius: float, is_entrant: bool = False) -> str:
    """Seats differ by colour, shape and letter. An entrant has a star behind it."""
    look = LOOKS[seat]
    rays = (cmath.rect(23 if ray % 2 else 33, ray * math.pi / 10) for ray in range(20))
    return group(
        at,
        polygon(rays, GOLD, stroke=RIM, stroke_width=1.5, class_="star") if is_entrant else "",
        _outline(3j, look.corners, INK),
        _outline(0, look.corners, look.colour),
        text(0, seat[0].upper(), 22, look.ink, bold=True),
        scale=radius / _PAWN_RADIUS,
    )


def _outline(at: complex, corners: int, fill: str) -> str:
    if not corners:
        return circle(at, _PAWN_RADIUS, fill, stroke=INK, stroke_width=2)
    if corners == 4:
        return box(at, 35, 35, 7, fill, stroke=INK, stroke_width=2)
    points = (at - 1j * cmath.rect(_PAWN_RADIUS + 2, corner * math.tau / corners) for corner in range(corners))
    return polygon(points, fill, stroke=INK, stroke_width=2)


@remembered
def card(at: complex, name: str | None, scale: float = 1, angle: float = 0) -> str:
    """A card, face down if it has no name. Those that do more than move forward are red."""
    if name is None:
        face = box(0, CARD_WIDTH - 8, CARD_HEIGHT - 8, 4, "#9c3d3a") + polygon((-18j, 12, 18j, -12), WOOD)
    else:
        face = text(0, name, 32, RED if name in SPECIAL_CARDS else INK, bold=True)
    return group(at, box(0, CARD_WIDTH, CARD_HEIGHT, 7, PAPER), face, scale=scale, angle=angle)
