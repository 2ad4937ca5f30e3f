"""A game as pixels. resvg paints each shape of the SVG picture once, and a frame is pasted together from those."""

import io
import math
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from gnak_env.checks import check_integer
from gnak_env.engine import Array, kernel
from gnak_env.game import Game
from gnak_env.history.moves import Move
from gnak_env.render.board import board_layer
from gnak_env.render.geometry import SIZE, Geometry, geometry_of
from gnak_env.render.scene import Scene, scene_of
from gnak_env.render.shapes import Shape, text
from gnak_env.render.svg import DISPLAY_SIZE, document, game_layer

MIN_SIZE, MAX_SIZE = 64, 4096
_SHAPES_KEPT = 2048  # at the usual size, and fewer of larger ones


def render_rgb(
    game: Game,
    seat: str | None = None,
    *,
    last: Move | Sequence[Move] = (),
    players: Mapping[str, str] | None = None,
    size: int = DISPLAY_SIZE,
) -> Array:
    """The picture of `render_svg` as `[size, size, 3] uint8`."""
    return paint(scene_of(game, seat, last, players), size)


def paint(scene: Scene, size: int) -> Array:
    size = check_integer("size", size, MIN_SIZE, MAX_SIZE)
    picture, painted = _paint_board(geometry_of(scene.rules, scene.viewer), size).copy(), _painter(size)
    rows, pending = picture.reshape(size, -1), [(game_layer(scene), complex(SIZE, SIZE) / 2)]
    while pending:
        shape, at = pending.pop()
        if shape.caption:
            pending += [(word, at + shift) for word, shift in _word_by_word(*shape.caption)]
        elif shape.points:
            colours, alphas, left, top = painted(shape)
            paste(rows, colours, alphas, 3 * (left + round(at.real * size / SIZE)), top + round(at.imag * size / SIZE))
        else:
            pending += [(part, at + shape.shift) for part in reversed(shape.parts)]
    return picture


def _word_by_word(at: complex, caption: str, size: float, colour: str) -> Iterator[tuple[Shape, complex]]:
    """Most captions are new, and their words are not."""
    at -= size * sum(map(_width, caption)) / 2
    for word in caption.split(" "):
        yield text(0, word, size, colour, text_anchor="start"), at
        at += size * sum(map(_width, f"{word} "))


@cache
def _width(letter: str) -> float:
    return float(_font().getlength(letter) / _font().size)


@cache
def _font() -> Any:
    """Pillow's own font makes the picture the same on every machine, even one with no fonts."""
    import PIL.ImageFont

    return PIL.ImageFont.load_default(size=1000)


@kernel
def paste(picture: Array, colours: Array, alphas: Array, left: int, top: int) -> None:
    """All three are `[rows, 3 * columns] uint8`. What falls outside the picture is left out."""
    first, last = max(-left, 0), min(colours.shape[1], picture.shape[1] - left)
    for row in range(max(-top, 0), min(len(colours), len(picture) - top)):
        below, colour, alpha = picture[top + row, left + first :], colours[row, first:], alphas[row, first:]
        for at in range(last - first):
            below[at] = np.uint16(colour[at] * alpha[at] + below[at] * np.uint8(~alpha[at]) + 127) // np.uint16(255)


@lru_cache(maxsize=4)
def _paint_board(geometry: Geometry, size: int) -> Array:
    return _paint_svg(document(board_layer(geometry), width=size, height=size))[..., :3].copy()


@lru_cache(maxsize=2)
def _painter(size: int) -> Callable[[Shape], tuple[Array, Array, int, int]]:
    return lru_cache(_SHAPES_KEPT * DISPLAY_SIZE**2 // size**2)(partial(_paint_shape, size / SIZE))


def _paint_shape(scale: float, shape: Shape) -> tuple[Array, Array, int, int]:
    """Its colours and alphas, and the pixels from the origin to their left and to their top."""
    xs, ys = [point.real for point in shape.points], [point.imag for point in shape.points]
    left, top = (math.floor((min(each) - shape.margin) * scale) for each in (xs, ys))
    right, bottom = (math.ceil((max(each) + shape.margin) * scale) for each in (xs, ys))
    view = " ".join(str(pixels / scale) for pixels in (left, top, right - left, bottom - top))
    pixels = _paint_svg(document(shape, width=right - left, height=bottom - top, view=view))
    return pixels[..., :3].copy().reshape(len(pixels), -1), pixels[..., 3].repeat(3, axis=1), left, top


def _paint_svg(svg: str) -> Array:
    """`[height, width, 4] uint8`."""
    import PIL.Image
    import resvg_py

    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(_font().font_bytes)
        png = resvg_py.svg_to_bytes(
            svg, font_files=[file.name], sans_serif_family=_font().getname()[0], skip_system_fonts=svg.isascii()
        )
    return np.asarray(PIL.Image.open(io.BytesIO(png)).convert("RGBA"))
