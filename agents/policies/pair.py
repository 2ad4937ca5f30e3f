"""`A+B`: a team of two different policies."""

from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

from numpy.typing import ArrayLike

from agents.policies.base import Policy, digest_of
from gnak_env import SEATS, Game, Rules
from gnak_env.play.players import at_seat, check_plays_under, new_for_seat, seat_to_move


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
        return at_seat(self.members, seat)

    def new_for_seat(self, seat: int) -> Policy:
        return new_for_seat(self.members[seat // 2], seat)

    def anew(self) -> Policy:
        return Pair(*(member.anew() for member in self.members))

    def act(self, game: Game) -> int:
        return self.copy_for_seat(SEATS.index(seat_to_move(game))).act(game)

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> NoReturn:
        raise ValueError(f"{self.name} is two policies, and a batch names no seat: ask each of its `members`")

    def check_rules(self, rules: Rules) -> None:
        for member in self.members:
            check_plays_under(member, rules)
