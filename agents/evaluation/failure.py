"""Finds the position in which a policy failed."""

from typing import Any

import numpy as np

from gnak_env import PolicyError
from gnak_env.play.players import fair_view, takes_games
from gnak_env.play.runner import Runner


class PolicyFailure(ValueError):
    """A policy stopped a match. `position` is the game that it failed in, for `Game.from_position`."""

    def __init__(self, message: str, position: dict[str, Any]) -> None:
        super().__init__(message, position)
        self.message, self.position = message, position

    def __str__(self) -> str:
        return self.message


def find_failure(runner: Runner, error: PolicyError) -> PolicyFailure:
    batch, index, note = runner.batch, error.game, ""
    first = int(error.games[0])
    number = runner._askers(error.games[:1])[1][0]
    if index is None:  # the policy failed on a whole batch, so each of its games is tried alone
        index = next((game for game in error.games.tolist() if _fails_alone(runner, number, game)), None)
    if index is None:
        index, note = first, f" (it fails on a batch of {len(error.games)}, but on none of them alone)"
    game = batch.game(index)
    if takes_games(runner.players[number]):
        game = fair_view(game, batch.decision_seeds([index])[0])  # the very game that it was handed
    return PolicyFailure(f"{error}{note}", game.to_position())


def _fails_alone(runner: Runner, number: int, game: int) -> bool:
    try:
        runner.ask(number, np.array([game]))
    except PolicyError:
        return True
    return False
