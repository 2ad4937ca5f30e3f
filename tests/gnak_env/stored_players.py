"""Players that the stored environments name, so they keep this path."""

import numpy as np


class Counting:
    """Its choice depends on how often this very object has been asked."""

    def __init__(self):
        self.count = 0

    def act(self, game):
        self.count += 1
        return game.legal_actions()[self.count % len(game.legal_actions())]


class Remembering:
    """Its choice depends on how often the seat has been asked."""

    def initial_memory(self, count):
        return (np.zeros(count, np.int64),)

    def act_with_memory(self, observations, masks, events, memory):
        actions = [np.flatnonzero(mask)[count % mask.sum()] for mask, count in zip(masks, memory[0], strict=True)]
        return np.array(actions), (memory[0] + 1,)


class CountingCalls:
    """The same as a batch policy."""

    count = 0

    def __call__(self, observations, masks):
        self.count += 1
        return [mask.nonzero()[0][self.count % mask.sum()] for mask in masks]
