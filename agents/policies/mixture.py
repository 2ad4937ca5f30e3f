"""A policy that draws one of its members for each game."""

import copy
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from agents.policies.base import Policy, digest_of
from agents.policies.pair import Pair
from gnak_env import Game, Rules
from gnak_env.engine import Array
from gnak_env.play.draws import draw_indices, in_game
from gnak_env.play.players import check_can_start, check_plays_under, seat_to_move
from gnak_env.rules import seat_index


class MixedPolicy(Policy):
    def __init__(self, members: Sequence[Policy], weights: Sequence[float]) -> None:
        if not 0 < (total := sum(weights)) < math.inf:
            raise ValueError("a mixture needs a policy with a weight above 0, and a finite sum of weights")
        for member in members:
            check_can_start(member)
        self.members = tuple(members)
        """Its policies, loaded, with patterns expanded."""
        self.weights = tuple(weight / total for weight in weights)
        """The chance of each member."""
        named = (f"{str(weight).removesuffix('.0')} {each.name}" for weight, each in zip(weights, members, strict=True))
        self.name = f"mix({', '.join(named)})"
        self.is_stateless = all(member.is_stateless for member in members)
        self.games_at_once = min(member.games_at_once for member in members)
        self.trained_rules = tuple(rules for member in members for rules in member.trained_rules)
        self._purpose = int(self._digest([member.sha256 or member.name for member in members])[:15], 16)

    def _digest(self, members: list[Any]) -> str:
        return digest_of("mixture", members, [f"{weight:.12g}" for weight in self.weights])

    @property
    def sha256(self) -> str | None:  # type: ignore[override]
        """Of its members' hashes and their chances. None if a member has no hash."""
        hashes = [member.sha256 for member in self.members]
        return self._digest(hashes) if all(hashes) else None

    @property
    def files(self) -> Mapping[Path, str]:  # type: ignore[override]
        """Those of all its members."""
        return {path: sha for member in self.members for path, sha in member.files.items()}

    def draw_members(self, seeds: Array, seat: int) -> Array:
        """Different mixtures draw independently, and so do the two teams."""
        return draw_indices(seeds, np.array(self.weights), self._purpose + seat % 2)

    def member_in(self, game: Game, seat: str) -> Policy:
        """The policy that plays this seat in this game."""
        return in_game(self, game, seat_index(seat))

    def act(self, game: Game) -> int:
        """The action of the member that the game's seed draws."""
        return self.member_in(game, seat_to_move(game)).act(game)

    def rate(self, game: Game) -> dict[int, float]:
        """That member's ratings."""
        return self.member_in(game, seat_to_move(game)).rate(game)

    def anew(self) -> Policy:
        fresh = copy.copy(self)
        fresh.members = tuple(member.anew() for member in self.members)
        return fresh

    def check_rules(self, rules: Rules) -> None:
        """Raise ValueError if a member cannot play under these rules."""
        for member in self.members:
            check_plays_under(member, rules)

    def _refuse_a_batch(self, *batch: Any, **named: Any) -> NoReturn:
        raise ValueError(
            f"{self.name} draws a member for each game, and a batch of observations names no game: "
            "ask one of its `members`, or enter the mixture itself, or by that name"
        )

    __call__ = act_batch = probabilities = _refuse_a_batch


def policies_within(policy: Policy) -> Iterator[Policy]:
    """The policy, and all that a team or a mixture holds."""
    yield policy
    for member in policy.members if isinstance(policy, MixedPolicy | Pair) else ():
        yield from policies_within(member)
