"""A block's games, which go on from one rollout to the next, and from a checkpoint."""

from collections.abc import Mapping

from agents.sb3 import TeamVecEnv
from agents.training.learner import Players
from agents.training.settings import Settings
from gnak_env import Starts
from gnak_env.batch import GameBatch, StepResult
from gnak_env.engine import Array
from gnak_env.envs.members import Members
from gnak_env.envs.seating import Seating
from gnak_env.envs.team_batch import Asked, TeamBatch
from gnak_env.history.actions import ActionLog, saved_steps


class KeptBatch(TeamBatch):
    """Notes every seat's actions. It needs an opponent to step, since the kernels' random moves would be missed."""

    def __init__(self, settings: Settings, seed: int, seating: Seating, starts: Starts | None) -> None:
        self._actions = ActionLog(settings.games)
        super().__init__(
            settings.games, seed, settings.rules, 1, seating, "raise", None, starts, Asked(False, False, None)
        )

    def _begin(self, games: Array) -> None:
        self._actions.forget(games)
        super()._begin(games)

    def _step(self, checked: Array, rows: Array) -> StepResult:
        self._actions.add(rows, checked)
        return super()._step(checked, rows)

    def saved(self) -> dict[str, Array]:
        return {"seeds": self.seeds, **self._actions.saved()}

    def restore(self, saved: Mapping[str, Array]) -> None:
        """Play the saved games again. Players with memory are asked again too."""
        self._actions.forget(self._all_games)
        GameBatch.reset(self, seeds=saved["seeds"])  # with no reply from a player
        self._runner.lineup_of[:] = self.seating.draw_lineups(saved["seeds"])
        self._runner.forget(self._all_games)
        for playing, actions in saved_steps(saved, len(self)):
            self._runner.replay_memories(playing)
            self.step(actions, playing)


class Games(TeamVecEnv):
    batch: KeptBatch

    def __init__(
        self, settings: Settings, seed: int, opponent: Players, partner: Players, starts: Starts | None
    ) -> None:
        super().__init__(settings.games, settings.team, rules=settings.rules, seed=seed, dtype="int8")
        self.batch = KeptBatch(settings, seed, Seating(settings.team, opponent, partner, settings.rules), starts)
        self._members = Members(self.batch, self.observation_space)
