"""Shows a game to people. Drawing libraries are imported only when a picture is asked for."""

from gnak_env.render.raster import render_rgb
from gnak_env.render.svg import render_svg
from gnak_env.render.text import render_text

__all__ = ["render_rgb", "render_svg", "render_text"]
