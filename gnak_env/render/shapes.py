"""SVG elements as text. Every value is escaped."""

from collections.abc import Iterable
from html import escape

_SMALL = 26


def element(name: str, /, *children: str, **attributes: object) -> str:
    """`stroke_width=2` becomes `stroke-width="2"`, and `class_` becomes `class`."""
    written = "".join(f' {key.rstrip("_").replace("_", "-")}="{_value(value)}"' for key, value in attributes.items())
    return f"<{name}{written}>{''.join(children)}</{name}>" if children else f"<{name}{written}/>"


def group(at: complex, *children: str, angle: float = 0, scale: float = 1, **attributes: object) -> str:
    transform = f"translate({_pair(at)}) rotate({angle:.0f}) scale({scale:.3g})"
    return element("g", *children, transform=transform, **attributes)


def circle(at: complex, radius: float, fill: str, **attributes: object) -> str:
    return element("circle", cx=at.real, cy=at.imag, r=radius, fill=fill, **attributes)


def box(at: complex, width: float, height: float, rounding: float, fill: str, **attributes: object) -> str:
    corner = at - complex(width, height) / 2
    return element(
        "rect", x=corner.real, y=corner.imag, width=width, height=height, rx=rounding, fill=fill, **attributes
    )


def line(points: Iterable[complex], colour: str, width: float, fill: str = "none", **attributes: object) -> str:
    return element("polyline", points=_pairs(points), stroke=colour, stroke_width=width, fill=fill, **attributes)


def polygon(points: Iterable[complex], fill: str, **attributes: object) -> str:
    return element("polygon", points=_pairs(points), fill=fill, **attributes)


def text(at: complex, words: str, size: float, colour: str, bold: bool = False, **attributes: object) -> str:
    """Words centred on a point."""
    if size < _SMALL:
        attributes = {"class_": "small", **attributes}  # for a page to enlarge on a narrow screen
    if bold:  # by an outline, which needs no second font
        attributes |= {"stroke": colour, "stroke_width": size / 22}
    return element("text", escape(words), x=at.real, y=at.imag + 0.35 * size, font_size=size, fill=colour, **attributes)


def _value(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else escape(str(value))


def _pair(point: complex) -> str:
    return f"{point.real:.1f},{point.imag:.1f}"


def _pairs(points: Iterable[complex]) -> str:
    return " ".join(map(_pair, points))
