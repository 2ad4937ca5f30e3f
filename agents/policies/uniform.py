"""The `random` policy."""

import numpy as np

from agents.policies.base import BatchPolicy
from gnak_env import Game
from gnak_env.engine import STATE, Array, count_legal, draw_below, kernel, nth_legal, recall


class RandomPolicy(BatchPolicy):
    """Takes each legal action with the same chance."""

    name = "random"

    def _choose(self, observations: Array, masks: Array, seeds: Array) -> Array:
        actions = np.empty(len(masks), np.int64)
        if (row := _pick_from_masks(observations, masks, seeds, np.empty(1, STATE), actions)) >= 0:
            raise self._no_action_in(row)
        return actions

    def _weigh(self, observations: Array, allowed: Array) -> Array:
        return allowed

    def rate(self, game: Game) -> dict[int, float]:
        return dict.fromkeys(game.legal_actions(), 0.0)


@kernel
def _pick_from_masks(observations: Array, masks: Array, seeds: Array, scratch: Array, actions: Array) -> int:
    """Returns the first row whose mask allows no legal action, or -1."""
    game = scratch[0]
    for row in range(len(masks)):
        recall(observations[row], 0, game)
        count = 0
        for index in range(count_legal(game)):
            count += masks[row, nth_legal(game, index)]
        if count == 0:
            return row
        index = to_skip = draw_below(seeds[row], 0, count)
        if count < count_legal(game):
            index = -1
            while to_skip >= 0:
                index += 1
                to_skip -= masks[row, nth_legal(game, index)]
        actions[row] = nth_legal(game, index)
    return -1
