"""The actions of many games so far. With a game's seed they give it again, in any later release too."""

from collections.abc import Iterator, Mapping

import numpy as np

from gnak_env.engine.state import Array

_MORE_ROOM = 512  # actions


class ActionLog:
    def __init__(self, games: int) -> None:
        self._actions, self.lengths = np.zeros((games, 0), np.int8), np.zeros(games, np.int64)

    def add(self, games: Array, actions: Array) -> None:
        lengths = self.lengths[games]
        if lengths.max(initial=0) == self._actions.shape[1]:
            self._actions = np.pad(self._actions, ((0, 0), (0, _MORE_ROOM)))
        self._actions[games, lengths], self.lengths[games] = actions, lengths + 1

    def forget(self, games: Array) -> None:
        self.lengths[games] = 0

    def of(self, game: int) -> bytes:
        return self._actions[game, : self.lengths[game]].tobytes()

    def saved(self) -> dict[str, Array]:
        """The "lengths" of the games, and their "actions" one game after another."""
        longest = self.lengths.max()
        actions = self._actions[:, :longest][np.arange(longest) < self.lengths[:, None]]
        return {"lengths": self.lengths.copy(), "actions": actions}


def saved_steps(saved: Mapping[str, Array], games: int) -> Iterator[tuple[Array, Array]]:
    """For each step of the first so many games of a saved log, those that took it and their actions."""
    lengths = saved["lengths"][:games]
    firsts = lengths.cumsum() - lengths
    for step in range(lengths.max()):
        playing = np.flatnonzero(lengths > step)
        yield playing, saved["actions"][firsts[playing] + step]
