"""Reads `mix(3 A, B)`."""

import math
import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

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
