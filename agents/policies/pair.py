"""`A+B`: a team of two different policies."""

import os
from collections.abc import Mapping
from pathlib import Path

from agents.loading.user_code import NAMED_CODE
from agents.policies.base import Policy, digest_of
from gnak_env import SEATS, Game, Rules
from gnak_env.play.players import at_seat, check_plays_under, seat_to_move


class Pair(Policy):
    """The first plays at prune or blanc, and the second at rose or gris."""

    def __init__(self, first: Policy, second: Policy) -> None:
        self.members, self.name = (first, second), f"{first.name}+{second.name}"
        self.is_stateless = first.is_stateless and second.is_stateless
        self.trained_rules = first.trained_rules + second.trained_rules

    @property
    def sha256(self) -> str | None:  # type: ignore[override]
        hashes = [member.sha256 for member in self.members]
        return digest_of("pair", hashes) if all(hashes) else None

    @property
    def files(self) -> Mapping[Path, str]:  # type: ignore[override]
        return {**self.members[0].files, **self.members[1].files}

    def copy_for_seat(self, seat: int) -> Policy:
        return at_seat(self.members[seat // 2], seat)

    def anew(self) -> Policy:
        return Pair(*(member.anew() for member in self.members))

    def act(self, game: Game) -> int:
        return self.copy_for_seat(SEATS.index(seat_to_move(game))).act(game)

    def check_rules(self, rules: Rules) -> None:
        for member in self.members:
            check_plays_under(member, rules)


def split_pair(spec: str) -> list[str]:
    """Split at each +, except those that belong to the name of a file or folder."""
    pieces, parts = spec.split("+"), []
    while pieces:
        candidates = ("+".join(pieces[:count]) for count in range(len(pieces), 1, -1))
        part = next((text for text in candidates if _names_a_file(text)), pieces[0])
        parts.append(part)
        del pieces[: part.count("+") + 1]
    if len(parts) > 2:
        raise ValueError(f"a team has one policy or two, but {spec} has {len(parts)}")
    return parts


def _names_a_file(text: str) -> bool:
    """Whether each + in the text is part of a path that exists."""
    if os.path.exists(os.path.expanduser(text)):
        return True
    if text.lower().startswith("search") and "+" not in text.partition("@")[0]:
        return _names_a_file(text.partition("@")[2])
    code = NAMED_CODE.fullmatch(text)
    return code is not None and all("+" not in path or os.path.exists(path) for path in (code[1], code[3] or ""))
