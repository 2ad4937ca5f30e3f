"""Policies that hold others, and `A+B`, a team of two."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NoReturn

from numpy.typing import ArrayLike

from agents.policies.base import Policy, digest_of
from gnak_env import SEATS, Game, Rules
from gnak_env.play.players import at_seat, check_plays_under, new_for_seat, seat_to_move


class Holder(Policy):
    """A policy that leaves the play to its members."""

    members: tuple[Policy, ...]

    def _hold(self, *members: Policy) -> None:
        self.members, self.is_stateless = members, all(member.is_stateless for member in members)
        self.trained_rules = tuple(rules for member in members for rules in member.trained_rules)

    @property
    def files(self) -> Mapping[Path, str]:  # type: ignore[override]
        return {path: sha for member in self.members for path, sha in member.files.items()}

    def files_read(self) -> list[Path]:
        return [path for member in self.members for path in member.files_read()]

    def check_rules(self, rules: Rules) -> None:
        for member in self.members:
            check_plays_under(member, rules)


def players_in(*policies: Policy) -> Iterator[Policy]:
    """These policies, with its members in the place of each team and mixture."""
    for policy in policies:
        yield from players_in(*policy.members) if isinstance(policy, Holder) else [policy]


class Pair(Holder):
    """The first plays at prune or blanc, and the second at rose or gris."""

    def __init__(self, first: Policy, second: Policy) -> None:
        self._hold(first, second)
        self.name = f"{first.name}+{second.name}"

    @property
    def sha256(self) -> str | None:  # type: ignore[override]
        hashes = [member.sha256 for member in self.members]
        return digest_of("pair", hashes) if all(hashes) else None

    def copy_for_seat(self, seat: int) -> Policy:
        return at_seat(self.members, seat)

    def new_for_seat(self, seat: int) -> Policy:
        return new_for_seat(self.members[seat // 2], seat)

    def for_new_match(self) -> Policy:
        return Pair(*(member.for_new_match() for member in self.members))

    def act(self, game: Game) -> int:
        return self.copy_for_seat(SEATS.index(seat_to_move(game))).act(game)

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> NoReturn:
        raise ValueError(f"{self.name} is two policies, and a batch names no seat: ask each of its `members`")
