"""A recorded game as an animated GIF."""

import sys
from collections.abc import Iterator
from pathlib import Path

from PIL import Image
from tqdm import tqdm

from agents.storage.writing import replacing
from agents.web.history import History
from gnak_env import Record
from gnak_env.render.raster import paint
from gnak_env.render.scene import Scene

MAX_PIXELS = 10**9
"""Over all frames. Pillow keeps a byte for each until it has written the file."""

_COLOURS = 63
_FRAME_MILLISECONDS, _LAST_FRAME_MILLISECONDS = 700, 3000


def write_gif(path: Path, record: Record, seat: str | None, first: int, last: int, size: int) -> None:
    """The table after each move from `first` to `last`. The exchange is one frame, and so is a 7."""
    if (last - first + 1) * size**2 > MAX_PIXELS:
        raise ValueError(
            f"a GIF of {size} pixels holds at most {MAX_PIXELS // size**2:,} moves: use --moves or a smaller --size"
        )
    scenes = list(_scenes(record, seat, first, last))
    with replacing(path) as file:
        palette = _palette([_frame(scene, size) for scene in scenes[:: -(-len(scenes) // 6)]])
        progress = tqdm(scenes, unit=" frames", leave=False, disable=not sys.stderr.isatty())
        # With one palette and no dithering, a frame stores only the pixels that changed.
        frames = (_frame(scene, size).quantize(palette=palette, dither=Image.Dither.NONE) for scene in progress)
        durations = [_FRAME_MILLISECONDS] * (len(scenes) - 1) + [_LAST_FRAME_MILLISECONDS]
        next(frames).save(file, "GIF", save_all=True, append_images=frames, duration=durations, loop=0)


def _frame(scene: Scene, size: int) -> Image.Image:
    return Image.fromarray(paint(scene, size))


def _scenes(record: Record, seat: str | None, first: int, last: int) -> Iterator[Scene]:
    history = History(record, first)
    yield history.numbered_scene(seat)
    for action in record.actions[first:last]:
        is_mid_exchange = history.step(action).kind == "give" and history.game.phase == "exchange"
        if history.count == last or not (is_mid_exchange or history.game.phase == "split"):
            yield history.numbered_scene(seat)


def _palette(samples: list[Image.Image]) -> Image.Image:
    width, height = samples[0].size
    sheet = Image.new("RGB", (width, height * len(samples)))
    for row, sample in enumerate(samples):
        sheet.paste(sample, (0, row * height))
    return sheet.quantize(_COLOURS, Image.Quantize.FASTOCTREE)
