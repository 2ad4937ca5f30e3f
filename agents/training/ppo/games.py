"""A block's games, which go on from one rollout to the next, and from a checkpoint."""

from collections.abc import Mapping

import numpy as np

from agents.sb3 import TeamVecEnv
from agents.training.learner import Players
from agents.training.settings import Settings
from gnak_env import Starts
from gnak_env.batch import GameBatch, StepResult
from gnak_env.engine import Array
from gnak_env.envs.members import Members
from gnak_env.envs.seating import Seating
from gnak_env.envs.team_batch import Asked, TeamBatch

_FIRST_ROOM = 1024  # for a game's actions


class KeptBatch(TeamBatch):
    """Notes every seat's actions. It needs an opponent to step, since the kernels' random moves would be missed."""

    def __init__(self, settings: Settings, seed: int, seating: Seating, starts: Starts | None) -> None:
        self._actions = np.zeros((settings.games, _FIRST_ROOM), np.int8)
        self._lengths = np.zeros(settings.games, np.int64)
        super().__init__(
            settings.games, seed, settings.rules, 1, seating, "raise", None, starts, Asked(False, False, None)
        )

    def _begin(self, games: Array) -> None:
        self._lengths[games] = 0
        super()._begin(games)

    def _step(self, checked: Array, rows: Array) -> StepResult:
        if self._lengths.max() == self._actions.shape[1]:
            self._actions = np.pad(self._actions, ((0, 0), (0, _FIRST_ROOM)))
        self._actions[rows, self._lengths[rows]] = checked
        self._lengths[rows] += 1
        return super()._step(checked, rows)

    def saved(self) -> dict[str, Array]:
        """Each game as its seed and its actions, which no later release reads otherwise."""
        actions = self._actions[np.arange(self._actions.shape[1]) < self._lengths[:, None]]
        return {"seeds": self.seeds, "lengths": self._lengths.copy(), "actions": actions}

    def restore(self, saved: Mapping[str, Array]) -> None:
        """Play the saved games again. Players with memory are asked again too."""
        lengths, runner = saved["lengths"], self._runner
        self._lengths[:] = 0
        GameBatch.reset(self, seeds=saved["seeds"])  # with no reply from a player
        runner.lineup_of[:] = self.seating.draw_lineups(saved["seeds"])
        runner.forget(self._all_games)
        for step in range(lengths.max()):
            playing = np.flatnonzero(lengths > step)
            runner.replay_memories(playing)
            self.step(saved["actions"][(np.cumsum(lengths) - lengths)[playing] + step], playing)


class Games(TeamVecEnv):
    batch: KeptBatch

    def __init__(
        self, settings: Settings, seed: int, opponent: Players, partner: Players, starts: Starts | None
    ) -> None:
        super().__init__(settings.games, settings.team, rules=settings.rules, seed=seed, dtype="int8")
        self.batch = KeptBatch(settings, seed, Seating(settings.team, opponent, partner, settings.rules), starts)
        self._members = Members(self.batch, self.observation_space)
