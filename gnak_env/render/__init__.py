"""Shows a game to people. Drawing libraries are imported only when a picture is asked for."""

import warnings
from typing import Any

from gnak_env.checks import check_name
from gnak_env.game import Game
from gnak_env.render.text import render_text

RENDER_MODES = ("ansi", "human")
RENDER_FPS = 2


class Renderer:
    """What `render()` does in every environment."""

    def __init__(self, mode: str | None) -> None:
        self.mode = None if mode is None else check_name("render_mode", mode, RENDER_MODES)

    def render(self, game: Game) -> Any:
        if self.mode is None:
            warnings.warn("render() does nothing, since the environment was made with no render_mode", stacklevel=3)
            return None
        if self.mode == "ansi":
            return render_text(game)
        print(render_text(game), end="\n\n")
        return None

    def close(self) -> None:
        pass
