"""SVG elements as text. Every value is escaped."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from html import escape
from typing import Any

_SMALL = 26

remembered = lru_cache(4096)  # most shapes of a picture were in the last one


class Shape(str):
    """An element's text, with what it takes to paint the element by itself."""

    points: Sequence[complex] = ()
    margin: float = 0  # it stays within this distance of the box around its points
    parts: Sequence["Shape"] = ()  # if it has any, they can be painted one by one, moved by `shift`
    shift: complex = 0
    caption: tuple[complex, str, float, str] | None = None  # the arguments of `text`, if it is one

    def __add__(self, other: str) -> "Shape":
        return Shape(f"{self}{other}").made_of((self, other))

    def made_of(self, children: Iterable[str]) -> "Shape":
        self.parts = [child for child in children if isinstance(child, Shape)]
        return self

    def around(self, points: Sequence[complex], margin: float) -> "Shape":
        self.points, self.margin, self.parts = points, margin, ()
        return self

    def moved(self, original: "Shape", shift: complex) -> "Shape":
        """It is that shape in another place, so one painting serves for both."""
        self.points, self.parts, self.shift = (), [original], shift
        return self

    def reach(self) -> float:
        """How far from the origin it may paint."""
        own = (abs(point) + 1.5 * self.margin for point in self.points)
        return abs(self.shift) + max((*own, *(part.reach() for part in self.parts)), default=0)


def element(name: str, /, *children: str, **attributes: object) -> Shape:
    """`stroke_width=2` becomes `stroke-width="2"`, and `class_` becomes `class`."""
    written = "".join(f' {key.rstrip("_").replace("_", "-")}="{_value(value)}"' for key, value in attributes.items())
    shape = Shape(f"<{name}{written}>{''.join(children)}</{name}>" if children else f"<{name}{written}/>")
    shape.made_of(children)
    return shape.around([0], shape.reach()) if children and "opacity" in attributes else shape


def group(at: complex, *children: str, angle: float = 0, scale: float = 1, **attributes: object) -> Shape:
    transform = f"translate({_pair(at)}) rotate({angle:.0f}) scale({scale:.3g})"
    shape = element("g", *children, transform=transform, **attributes)
    if at:
        return shape.moved(group(0, *children, angle=angle, scale=scale, **attributes), at)
    return shape.around([0], scale * shape.reach()) if angle or scale != 1 else shape


@remembered
def circle(at: complex, radius: float, fill: str, **attributes: object) -> Shape:
    shape = _stroked("circle", [at], radius, cx=at.real, cy=at.imag, r=radius, fill=fill, **attributes)
    return shape.moved(circle(0, radius, fill, **attributes), at) if at else shape


@remembered
def box(at: complex, width: float, height: float, rounding: float, fill: str, **attributes: object) -> Shape:
    corner = at - complex(width, height) / 2
    place = {"x": corner.real, "y": corner.imag, "width": width, "height": height}
    return _stroked("rect", [corner, 2 * at - corner], 0, **place, rx=rounding, fill=fill, **attributes)


def line(points: Iterable[complex], colour: str, width: float, fill: str = "none", **attributes: object) -> Shape:
    path = [*points]
    return _stroked(
        "polyline", path, 0, points=_pairs(path), stroke=colour, stroke_width=width, fill=fill, **attributes
    )


def polygon(points: Iterable[complex], fill: str, **attributes: object) -> Shape:
    path = [*points]
    return _stroked("polygon", path, 0, points=_pairs(path), fill=fill, **attributes)


def _stroked(name: str, points: Sequence[complex], radius: float, /, **attributes: Any) -> Shape:
    return element(name, **attributes).around(points, radius + attributes.get("stroke_width", 0) / 2)


@remembered
def text(at: complex, words: str, size: float, colour: str, bold: bool = False, **attributes: object) -> Shape:
    """Words centred on a point."""
    if size < _SMALL:
        attributes = {"class_": "small", **attributes}  # for a page to enlarge on a narrow screen
    if bold:  # by an outline, which needs no second font
        attributes |= {"stroke": colour, "stroke_width": size / 22}
    shape = element(
        "text", escape(words), x=at.real, y=at.imag + 0.35 * size, font_size=size, fill=colour, **attributes
    )
    if attributes == {"class_": "caption"}:
        shape.caption = at, words, size, colour
    width = size * len(words)  # at the most
    start = at if "text_anchor" in attributes else at - width / 2
    return shape.around([start, start + width], size)


def _value(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else escape(str(value))


def _pair(point: complex) -> str:
    return f"{point.real:.1f},{point.imag:.1f}"


def _pairs(points: Iterable[complex]) -> str:
    return " ".join(map(_pair, points))
