"""The `random` policy."""

import numpy as np

from agents.policies.base import BatchPolicy
from agents.policies.masks import illegal_rows
from gnak_env import Game
from gnak_env.engine import NUM_ACTIONS, Array, draw_below, kernel


class RandomPolicy(BatchPolicy):
    """Takes each legal action with the same chance."""

    name = "random"

    def _choose(self, observations: Array, masks: Array, seeds: Array) -> Array:
        actions = np.full(len(masks), -1, np.int64)
        _pick_from_masks(masks, seeds, actions)
        if len(rows := illegal_rows(actions, observations)):
            again = np.zeros(len(rows), np.int64)
            _pick_from_masks(self._legal_within(observations, masks, rows), ~seeds[rows], again)
            actions[rows] = again
        return actions

    def rate(self, game: Game) -> dict[int, float]:
        return dict.fromkeys(game.legal_actions(), 0.0)


@kernel
def _pick_from_masks(masks: Array, seeds: Array, actions: Array) -> None:
    for row in range(len(masks)):
        count = 0
        for action in range(NUM_ACTIONS):
            count += masks[row, action]
        to_skip = draw_below(seeds[row], 0, count)
        for action in range(NUM_ACTIONS):
            to_skip -= masks[row, action]
            if to_skip < 0:
                actions[row] = action
                break
