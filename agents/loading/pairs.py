"""Reads `A+B`, where a path may hold a + too."""

import os

from agents.loading.mixtures import with_mixtures_whole
from agents.loading.user_code import NAMED_CODE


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
