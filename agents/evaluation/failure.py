"""Finds the position in which a policy failed."""

from typing import Any

import numpy as np

from agents.policies.base import Policy
from gnak_env import GameBatch, PolicyError
from gnak_env.players import ask, fair_view


class PolicyFailure(ValueError):
    """A policy stopped a match. `position` is the game that it failed in, for `Game.from_position`."""

    def __init__(self, message: str, position: dict[str, Any]) -> None:
        super().__init__(message, position)
        self.message, self.position = message, position

    def __str__(self) -> str:
        return self.message


def find_failure(policy: Policy, batch: GameBatch, error: PolicyError) -> PolicyFailure:
    index, note = error.game, ""
    if index is None:  # the policy failed on a whole batch, so each of its games is tried alone
        index = next((game for game in error.games.tolist() if _fails_alone(policy, batch, game)), None)
    if index is None:
        index, note = int(error.games[0]), f" (it fails on a batch of {len(error.games)}, but on none of them alone)"
    game = batch.game(index)
    if not hasattr(policy, "act_batch"):
        game = fair_view(game, batch.decision_seeds([index])[0])  # the very game that it was handed
    return PolicyFailure(f"{error}{note}", game.to_position())


def _fails_alone(policy: Policy, batch: GameBatch, game: int) -> bool:
    try:
        ask(policy, batch, np.array([game]))
    except PolicyError:
        return True
    return False
