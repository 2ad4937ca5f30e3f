"""A game as an SVG picture."""

import cmath
import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any

from gnak_env.game import Game
from gnak_env.history.moves import Move
from gnak_env.render import pieces
from gnak_env.render.board import board_layer
from gnak_env.render.geometry import PANEL_SIZE, SIZE, STORE_OFFSET, STORE_SPACING, Geometry, geometry_of, store_spots
from gnak_env.render.pieces import card, pawn
from gnak_env.render.scene import Scene, scene_of, words_for
from gnak_env.render.shapes import Shape, box, circle, element, group, line, text
from gnak_env.rules import SEATS

DISPLAY_SIZE = 640
_WHOLE = f"{-SIZE // 2} {-SIZE // 2} {SIZE} {SIZE}"


def render_svg(
    game: Game, seat: str | None = None, *, last: Move | Sequence[Move] = (), players: Mapping[str, str] | None = None
) -> str:
    """The table with every hand face up, or as `seat` sees it. `last` is the move to mark, and `players` the names."""
    return draw(scene_of(game, seat, last, players))


def draw(scene: Scene) -> str:
    title = element("title", escape(f"Gnak Gnak, round {scene.round}: {scene.status}"))
    return str(document(title, board_layer(geometry_of(scene.rules, scene.viewer)), game_layer(scene)))


def document(*layers: str, width: int = DISPLAY_SIZE, height: int = DISPLAY_SIZE, view: str = _WHOLE) -> str:
    return element(
        "svg",
        *layers,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=view,
        width=width,
        height=height,
        role="img",
        font_family="Helvetica, Arial, sans-serif",
        text_anchor="middle",
        stroke_linejoin="round",
        stroke_linecap="round",
    )


def game_layer(scene: Scene) -> Shape:
    """All that lies on the board."""
    geometry = geometry_of(scene.rules, scene.viewer)
    return element(
        "g",
        *(group(geometry.panels[seat], *_panel(scene, seat), data_panel=seat) for seat in SEATS),
        *_stores(geometry),
        *_centre(scene),
        element("g", *(mark for move in scene.last for mark in _trail(geometry, move)), class_="last-move"),
        *_pawns(scene, geometry),
        *(_bite(geometry, geometry.spot(*victim)) for move in scene.last for victim in move.eaten),
    )


def _panel(scene: Scene, seat: str) -> Iterator[str]:
    """A seat's corner: who plays it, its hand, and the cards that it has laid down."""
    edge, width = (pieces.GOLD, 4) if seat == scene.to_move else (pieces.PANEL_EDGE, 2)
    yield box(0, PANEL_SIZE, PANEL_SIZE, 26, pieces.PANEL, stroke=edge, stroke_width=width)
    player = scene.players.get(seat, "")
    yield pawn(-112 - 110j, seat, 19)
    yield text(-80 - (122j if player else 110j), seat, 29, pieces.PAPER, bold=True, text_anchor="start")
    # A small board enlarges its letters, and a long name must still fit.
    fitted: dict[str, Any] = {"textLength": 11 * len(player), "lengthAdjust": "spacingAndGlyphs"}
    yield text(-80 - 92j, player, 20, pieces.MUTED, text_anchor="start", **(fitted if len(player) > 13 else {}))
    if seat == scene.dealer:
        yield box(96 - 122j, 80, 28, 14, pieces.PANEL_EDGE) + text(96 - 122j, "dealer", 19, pieces.PAPER)
    for index, (at, name) in enumerate(_row(46j, 56, scene.hands[seat])):
        yield element("g", card(at, name), data_card=index)
    if seat in scene.gifts:
        yield text(-22 + 117j, "gives", 19, pieces.MUTED) + element(
            "g", card(26 + 117j, scene.gifts[seat], scale=0.62, angle=8), class_="laid"
        )
    for at, name in _row(117j, 36, scene.played[seat]):
        yield group(at, card(0, name, scale=0.62), opacity=0.55, class_="laid")


def _row(centre: complex, spacing: float, cards: Sequence[str | None]) -> Iterator[tuple[complex, str | None]]:
    return ((centre + (index - (len(cards) - 1) / 2) * spacing, name) for index, name in enumerate(cards))


def _stores(geometry: Geometry) -> Iterator[str]:
    for seat in SEATS:
        spots = store_spots(seat)
        yield box(geometry.panels[seat] + STORE_OFFSET, len(spots) * STORE_SPACING + 8, 62, 31, pieces.WOOD)
        yield from (circle(geometry.points[spot], geometry.radius - 2, pieces.TRACK) for spot in spots)


def _centre(scene: Scene) -> Iterator[str]:
    """The state of the game, and the last move as a card and in words."""
    yield circle(0, 168, pieces.FELT, stroke=pieces.RIM, stroke_width=5)
    yield text(-132j, f"ROUND {scene.round}", 17, pieces.MUTED, letter_spacing=2)
    yield text(-98j, scene.status, 24, pieces.GOLD, bold=True)
    if scene.move_number is not None:
        yield text(144j, f"move {scene.move_number}", 20, pieces.GOLD)
    if not scene.last:
        yield from (text(at, "GNAK", 62, pieces.WOOD, bold=True, letter_spacing=4) for at in (-14j, 50j))
        return
    move = scene.last[-1]
    has_card = move.kind not in ("deal", "discard")
    yield pawn(-18j - 52 * has_card, move.seat, 24)
    if has_card:
        yield card(28 - 18j, move.card, scale=1.35, angle=6)
    for row, part in enumerate(textwrap.wrap(_caption(scene), 26, max_lines=3, placeholder="...")):
        yield text(60j + 25j * row, part, 19, pieces.PAPER, class_="caption")


def _caption(scene: Scene) -> str:
    """Shorter than a move's own words, so that all the shares of a 7 fit."""
    last = scene.last[-1]
    if last.kind not in ("move", "share"):
        return words_for(last, scene.viewer).removeprefix(f"{last.card}: ")
    parts = [f"{'entry' if move.source == 'entrant' else move.source} to {move.target}" for move in scene.last]
    if any(move.extra_lap for move in scene.last):
        parts.append("for an extra lap")
    if victims := dict.fromkeys(seat for move in scene.last for seat, _ in move.eaten):
        parts.append(f"eating {' and '.join(victims)}")
    return f"from {', '.join(parts)}"


def _trail(geometry: Geometry, move: Move) -> Iterator[str]:
    points = [geometry.points[spot] for spot in geometry.route(move)]
    if not points:
        return
    if move.kind == "switch":
        yield line(points, pieces.TRAIL, 5, stroke_dasharray="2 12")
    elif move.kind != "enter":
        yield from (circle(at, geometry.radius, pieces.TRAIL, opacity=0.4) for at in points)
    for at in points[-1:] if move.kind == "enter" else (points[0], points[-1]):
        yield circle(at, geometry.radius + 4, "none", stroke=pieces.TRAIL, stroke_width=4)


def _bite(geometry: Geometry, spot: str) -> str:
    """A cross beside the square where a pawn was eaten."""
    at = geometry.points[spot] + cmath.rect(geometry.radius + 3, -math.pi / 4)
    strokes = (line((at - arm, at + arm), pieces.PAPER, 3) for arm in (4 + 4j, 4 - 4j))
    return element("g", circle(at, 11, pieces.RED), *strokes, class_="last-move")


def _pawns(scene: Scene, geometry: Geometry) -> Iterator[str]:
    for seat, places in scene.pawns.items():
        for place, spot in zip(places, geometry.spots(seat, places), strict=True):
            piece = pawn(geometry.points[spot], seat, geometry.radius, is_entrant=place == "entrant")
            yield element("g", piece, data_pawn=seat, data_spot=spot)
