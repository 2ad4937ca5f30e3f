"""A policy that draws one of its members for each game."""

import copy
import math
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from agents.policies.base import Policy, digest_of
from agents.policies.pair import Holder
from gnak_env import Game
from gnak_env.engine import Array
from gnak_env.play.draws import draw_indices, in_game
from gnak_env.play.players import check_can_start, seat_to_move
from gnak_env.rules import seat_index


class MixedPolicy(Holder):
    def __init__(self, members: Sequence[Policy], weights: Sequence[float]) -> None:
        if not 0 < (total := sum(weights)) < math.inf:
            raise ValueError("a mixture needs a policy with a weight above 0, and a finite sum of weights")
        for member in members:
            check_can_start(member)
        self._hold(*members)
        self.weights = tuple(weight / total for weight in weights)
        """The chance of each of `members`, which are its policies, loaded, with patterns expanded."""
        named = (f"{str(weight).removesuffix('.0')} {each.name}" for weight, each in zip(weights, members, strict=True))
        self.name = f"mix({', '.join(named)})"
        self.games_at_once = min(member.games_at_once for member in members)
        self._purpose = int(self._digest([member.sha256 or member.name for member in members])[:15], 16)

    def _digest(self, members: list[Any]) -> str:
        return digest_of("mixture", members, [f"{weight:.12g}" for weight in self.weights])

    @property
    def sha256(self) -> str | None:  # type: ignore[override]
        """Of its members' hashes and their chances. None if a member has no hash."""
        hashes = [member.sha256 for member in self.members]
        return self._digest(hashes) if all(hashes) else None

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

    def for_new_match(self) -> Policy:
        fresh = copy.copy(self)
        fresh.members = tuple(member.for_new_match() for member in self.members)
        return fresh

    def _refuse_a_batch(self, *batch: Any, **named: Any) -> NoReturn:
        raise ValueError(
            f"{self.name} draws a member for each game, and a batch of observations names no game: "
            "ask one of its `members`, or enter the mixture itself, or by that name"
        )

    __call__ = act_batch = probabilities = _refuse_a_batch
