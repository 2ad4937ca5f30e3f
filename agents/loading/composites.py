"""Reads the names that hold other names: `mix(3 A, B)`, and `A+B`, where a path may hold a + too."""

import math
import os
import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from agents.loading.user_code import NAMED_CODE
from gnak_env.checks import shown

MIXTURE = re.compile(r"mix\((.*)\)", re.IGNORECASE | re.DOTALL)
OPENING = re.compile(r"(?<![^\s+,(])mix\(", re.IGNORECASE)
_WEIGHTED = re.compile(r"(?:(-?[0-9]*\.?[0-9]+(?:e[-+]?[0-9]+)?)\s+)?(.*)", re.IGNORECASE | re.DOTALL)


def with_mixtures_whole(pieces: Iterable[str], separator: str) -> list[str]:
    """The pieces of a split text, joined again where the separator stood inside a mixture."""
    parts: list[str] = []
    for piece in pieces:
        is_inside = parts and OPENING.search(parts[-1]) and parts[-1].count("(") > parts[-1].count(")")
        parts.append(parts.pop() + separator + piece if is_inside else piece)
    return parts


def split_pair(spec: str) -> list[str]:
    """Split at each +, except those inside a mixture, or in the name of a file or folder."""
    pieces, parts = spec.split("+"), []
    while pieces:
        candidates = ("+".join(pieces[:count]) for count in range(len(pieces), 1, -1))
        part = next((text for text in candidates if _names_a_file(text)), pieces[0])
        parts.append(part)
        del pieces[: part.count("+") + 1]
    if len(parts := with_mixtures_whole(parts, "+")) > 2:
        raise ValueError(f"a team has one policy or two, but {spec} has {len(parts)}")
    return parts


def _names_a_file(text: str) -> bool:
    """Whether each + in the text is part of a path that exists."""
    if os.path.exists(os.path.expanduser(text)):
        return True
    if text.lower().startswith(("search", "sampled")) and "+" not in text.partition("@")[0]:
        return _names_a_file(text.partition("@")[2])
    code = NAMED_CODE.fullmatch(text)
    return code is not None and all("+" not in path or os.path.exists(path) for path in (code[1], code[3] or ""))


def names_and_weights(entries: Iterable[str]) -> tuple[list[str], list[float]]:
    found = [match for entry in entries if (match := _WEIGHTED.fullmatch(entry))]
    return [match[2] for match in found], [float(match[1] or 1) for match in found]


def check_weights(weights: Any, count: int) -> list[float]:
    if weights is None:
        return [1.0] * count
    listed = weights.tolist() if hasattr(weights, "tolist") else weights
    if isinstance(listed, Mapping | set) or not isinstance(listed, Iterable) or len(listed := [*listed]) != count:
        raise ValueError(f"weights must be a list of {count}, one for each policy, not {shown(weights)}")
    for weight in listed:
        if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
            raise ValueError(f"a weight must be a finite number, 0 or more, not {shown(weight)}")
    return [abs(float(weight)) for weight in listed]  # a solver may give -0.0
