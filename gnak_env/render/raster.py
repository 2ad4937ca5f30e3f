"""A game as pixels: the SVG picture, painted by resvg."""

import io
import tempfile
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gnak_env.checks import check_integer
from gnak_env.engine.state import Array
from gnak_env.game import Game
from gnak_env.history.moves import Move
from gnak_env.render.board import board_layer
from gnak_env.render.geometry import Geometry, geometry_of
from gnak_env.render.scene import Scene, scene_of
from gnak_env.render.svg import DISPLAY_SIZE, document, game_layer

if TYPE_CHECKING:
    from PIL.Image import Image

MIN_SIZE, MAX_SIZE = 64, 4096


def render_rgb(
    game: Game,
    seat: str | None = None,
    *,
    last: Move | Sequence[Move] = (),
    players: Mapping[str, str] | None = None,
    size: int = DISPLAY_SIZE,
) -> Array:
    """The picture of `render_svg` as `[size, size, 3] uint8`."""
    return np.array(paint(scene_of(game, seat, last, players), size))


def paint(scene: Scene, size: int) -> "Image":
    size = check_integer("size", size, MIN_SIZE, MAX_SIZE)
    picture = _paint_board(geometry_of(scene.rules, scene.viewer), size).copy()
    picture.alpha_composite(_paint_layer(game_layer(scene), size))
    return picture.convert("RGB")


@lru_cache(maxsize=4)
def _paint_board(geometry: Geometry, size: int) -> "Image":
    """Once for a whole game, since its many numbers are slow to paint."""
    return _paint_layer(board_layer(geometry), size)


def _paint_layer(layer: str, size: int) -> "Image":
    import PIL.Image
    import PIL.ImageFont
    import resvg_py

    # Pillow's own font makes the picture the same on every machine, even one with no fonts.
    font: Any = PIL.ImageFont.load_default(size=10)
    with tempfile.TemporaryDirectory() as folder:
        font_file = Path(folder, "font.ttf")
        font_file.write_bytes(font.font_bytes)
        png = resvg_py.svg_to_bytes(
            document(layer),
            width=size,
            height=size,
            font_files=[str(font_file)],
            sans_serif_family=font.getname()[0],
            skip_system_fonts=layer.isascii(),
        )
    return PIL.Image.open(io.BytesIO(png)).convert("RGBA")
