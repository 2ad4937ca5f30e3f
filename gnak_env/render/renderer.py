"""What `render()` does in every environment."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from gnak_env.checks import check_name
from gnak_env.game import Game
from gnak_env.history.moves import Move
from gnak_env.render.raster import render_rgb
from gnak_env.render.text import render_text

RENDER_MODES = ("ansi", "human", "rgb_array")
RENDER_FPS = 2


class Renderer:
    """`shown` is the game in the last picture, and `last` the move that was marked there."""

    def __init__(self, mode: str | None, shown: Game | None = None, last: Sequence[Move] = ()) -> None:
        self.mode = None if mode is None else check_name("render_mode", mode, RENDER_MODES)
        self.shown, self.last = shown, list(last)

    def render(self, game: Game) -> Any:
        if self.mode is None:
            warnings.warn("render() does nothing, since the environment was made with no render_mode", stacklevel=3)
            return None
        if self.mode == "rgb_array":
            return render_rgb(game, last=self._last_move(game))
        if self.mode == "ansi":
            return render_text(game)
        print(render_text(game), end="\n\n")
        return None

    def _last_move(self, game: Game) -> list[Move]:
        """The game may have no history, so this looks for the one action that leads here from the last picture."""
        before, self.shown = self.shown, game.clone()
        if before is not None and not _is_same(before, game):
            self.last = []
            for action in before.legal_actions():
                after = before.clone()
                after.step(action)
                if _is_same(after, game):
                    self.last = [before.preview(action)]
        return self.last

    def close(self) -> None:
        self.shown, self.last = None, []


def _is_same(one: Game, other: Game) -> bool:
    return np.array_equal(one.full_state(), other.full_state())
