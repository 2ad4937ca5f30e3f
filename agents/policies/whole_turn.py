"""Policies that choose among whole turns."""

from abc import abstractmethod

import numpy as np

from agents.policies.base import ScoringPolicy
from gnak_env.engine import NUM_ACTIONS, Array, kernel
from gnak_env.engine.afterstates import BY_ACTION, WORTH_CHOOSING
from gnak_env.engine.state import OVER
from gnak_env.results import Turns, list_turns


class WholeTurnPolicy(ScoringPolicy):
    """Takes a turn that wins, or else the one that it scores best."""

    games_at_once = 512

    @abstractmethod
    def _score_turns(self, observations: Array, turns: Turns) -> Array: ...

    @abstractmethod
    def _ratings(self, scores: Array, wins: Array) -> Array:
        """The turns' scores on the scale of `rate`, with those that win above all others."""

    def _score(self, observations: Array, seeds: Array, scores: Array) -> None:
        turns = list_turns(observations, WORTH_CHOOSING)
        scores[:] = best_by_action(len(observations), turns, self._score_turns(observations, turns))

    def _best_actions(self, observations: Array, seeds: Array) -> Array:
        turns = list_turns(observations, WORTH_CHOOSING)
        return turns.actions[best_turns(turns.rows, self._score_turns(observations, turns))]

    def _rate(self, observations: Array, seeds: Array) -> Array:
        turns = list_turns(observations, BY_ACTION)
        scores = self._score_turns(observations, turns).astype(np.float64)
        return best_by_action(len(observations), turns, self._ratings(scores, turns.afterstates["phase"] == OVER))


def best_by_action(count: int, turns: Turns, scores: Array) -> Array:
    """For each of so many rows and each action, the best score of the turns that it begins, or -inf."""
    best = np.full(count * NUM_ACTIONS, -np.inf, np.result_type(scores, np.float32))
    np.maximum.at(best, turns.rows * NUM_ACTIONS + turns.actions, scores.astype(best.dtype, copy=False))
    return best.reshape(count, NUM_ACTIONS)


def best_turns(rows: Array, scores: Array) -> Array:
    """For each row, the first of its turns with the best score."""
    best = np.empty(rows[-1] + 1 if len(rows) else 0, np.int64)
    _find_best(rows, scores.astype(np.float64, copy=False), best)
    return best


@kernel
def _find_best(rows: Array, scores: Array, best: Array) -> None:
    for turn in range(len(rows)):
        row = rows[turn]
        if turn == 0 or row != rows[turn - 1] or scores[turn] > scores[best[row]]:
            best[row] = turn
