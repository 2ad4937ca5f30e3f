"""Policies that choose among whole turns."""

from abc import abstractmethod

import numpy as np

from agents.policies.base import ScoringPolicy
from gnak_env.engine import NUM_ACTIONS, Array, kernel
from gnak_env.engine.afterstates import BY_ACTION, CHOICES, WORTH_CHOOSING
from gnak_env.engine.state import OVER
from gnak_env.results import Turns, list_turns


class WholeTurnPolicy(ScoringPolicy):
    """Takes a turn that wins, or else the one that it scores best."""

    games_at_once = 1024

    @abstractmethod
    def _score_turns(self, observations: Array, turns: Turns) -> Array: ...

    @abstractmethod
    def _ratings(self, scores: Array, wins: Array) -> Array:
        """The turns' scores on the scale of `rate`, with those that win above all others."""

    def _score(self, observations: Array, seeds: Array, scores: Array) -> None:
        turns = list_turns(observations, WORTH_CHOOSING)
        scores[:] = best_by_action(len(observations), turns, self._score_turns(observations, turns))

    def _scores_within(self, observations: Array, seeds: Array, allowed: Array) -> Array:
        turns = turns_within(observations, allowed)
        return best_by_action(len(observations), turns, self._score_turns(observations, turns))

    def _best_actions(self, observations: Array, seeds: Array) -> Array:
        turns = list_turns(observations, CHOICES)
        best = best_turns(turns.rows, self._score_turns(observations, turns)) if len(turns.rows) else turns.rows
        return turns.actions_with(best)

    def _rate(self, observations: Array, seeds: Array) -> Array:
        turns = list_turns(observations, BY_ACTION)
        scores = self._score_turns(observations, turns).astype(np.float64)
        return best_by_action(len(observations), turns, self._ratings(scores, turns.afterstates["phase"] == OVER))


def turns_within(observations: Array, allowed: Array) -> Turns:
    """The turns that begin with an allowed action. Where some of those win, only they are listed."""
    turns = list_turns(observations, BY_ACTION)
    is_allowed = allowed[turns.rows, turns.actions]
    wins = is_allowed & (turns.afterstates["phase"] == OVER)
    kept = wins | (is_allowed & ~np.isin(turns.rows, turns.rows[wins]))
    return Turns(turns.rows[kept], turns.actions[kept], turns.afterstates[kept], allowed.argmax(axis=1))


def best_by_action(count: int, turns: Turns, scores: Array) -> Array:
    """For each of so many rows and each action, the best score of the turns that it begins, or -inf."""
    best = np.full(count * NUM_ACTIONS, -np.inf, np.result_type(scores, np.float32))
    np.maximum.at(best, turns.rows * NUM_ACTIONS + turns.actions, scores.astype(best.dtype, copy=False))
    return best.reshape(count, NUM_ACTIONS)


def best_turns(rows: Array, scores: Array) -> Array:
    """For each row that has turns, the first of them with the best score."""
    best = np.empty(len(rows), np.int64)
    return best[: _find_best(rows, scores.astype(np.float64, copy=False), best)]


@kernel
def _find_best(rows: Array, scores: Array, best: Array) -> int:
    count = 0
    for turn in range(len(rows)):
        is_first = turn == 0 or rows[turn] != rows[turn - 1]
        count += is_first
        if is_first or scores[turn] > scores[best[count - 1]]:
            best[count - 1] = turn
    return count
