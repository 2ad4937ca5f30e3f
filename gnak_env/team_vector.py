"""The Gymnasium vector environment, which steps one batch."""

import secrets
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from gnak_env import spaces
from gnak_env.checks import check_integer, check_name
from gnak_env.engine.state import Array
from gnak_env.game import IllegalAction
from gnak_env.players import Player
from gnak_env.render import RENDER_FPS, RENDER_MODES, Renderer
from gnak_env.rules import DEFAULT_RULES, Rules, check_rules
from gnak_env.seating import Seating, TeamBatch

_NO_LIMIT = 2**62


class TeamVectorEnv(VectorEnv[Array, Array, Array]):
    """Many `TeamEnv`s at once. A game that has ended restarts on the next step, which ignores its action."""

    metadata = {  # noqa: RUF012
        "autoreset_mode": AutoresetMode.NEXT_STEP,
        "render_modes": [mode for mode in RENDER_MODES if mode != "human"],
        "render_fps": RENDER_FPS,
    }

    def __init__(
        self,
        num_envs: int,
        team: str = "prune",
        opponent: Player | None = None,
        *,
        partner: Player | None = None,
        rules: Rules = DEFAULT_RULES,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        threads: int = 1,
        max_episode_steps: int | None = None,
    ) -> None:
        # Gymnasium has no vector form of TimeLimit, and hands its limit to the environment instead.
        self._step_limit = _NO_LIMIT if max_episode_steps is None else max_episode_steps
        check_integer("max_episode_steps", self._step_limit, 1, _NO_LIMIT)
        seating = Seating(team, opponent, partner, check_rules(rules))
        self.batch = TeamBatch(num_envs, secrets.randbits(63), rules, threads, seating, on_illegal)
        self.num_envs = len(self.batch)
        self.render_mode = render_mode and check_name("render_mode", render_mode, self.metadata["render_modes"])
        self._renderer = Renderer(self.render_mode)
        self.single_observation_space = spaces.observation_space(rules)
        self.single_action_space = spaces.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._ended: Array | None = None

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """One seed gives each game an independent seed of its own. A list gives them directly."""
        if options and options.get("position") is not None:
            self.batch.seating.start(0, self.batch.rules, options)  # a bad position must change nothing
        if seed is None:
            self.batch.reset()
        elif isinstance(seed, Sequence | np.ndarray):
            self.batch.reset(seeds=seed)
        else:
            self.batch.reseed(seed)
            super().reset(seed=int(seed))
        for index in range(self.num_envs if options else 0):
            self.batch.start_from(index, options)
        self._ended, self._steps = np.zeros(self.num_envs, np.bool_), np.zeros(self.num_envs, np.int64)
        return self.batch.observations.copy(), self._info(self._ended.copy())

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if self._ended is None:
            raise gymnasium.error.ResetNeeded("call reset() before using the environment")
        actions = np.array(actions, dtype=object) if isinstance(actions, list | tuple) else np.asarray(actions)
        if actions.shape != (self.num_envs,):
            raise IllegalAction(f"actions must have the shape ({self.num_envs},), not the shape {actions.shape}")
        playing = np.flatnonzero(~self._ended)
        result, forfeited = self.batch.play(actions[playing], playing)
        if self._ended.any():
            self.batch.reset(np.flatnonzero(self._ended))

        rewards = np.zeros(self.num_envs, np.float64)
        terminated, truncated, illegal = np.zeros((3, self.num_envs), np.bool_)
        rewards[playing], illegal[playing] = result.rewards(self.batch.seating.team), forfeited
        terminated[playing], truncated[playing] = result.terminated, result.truncated
        self._steps = (self._steps + 1) * ~self._ended
        truncated |= self._steps >= self._step_limit
        self._ended = terminated | truncated
        return self.batch.observations.copy(), rewards, terminated, truncated, self._info(illegal)

    def _info(self, illegal: Array) -> dict[str, Any]:
        info = {"action_mask": self.batch.masks.astype(np.int8), "illegal_action": illegal}
        # Gymnasium pairs each key with one that says which games have it.
        return info | {f"_{key}": np.ones(self.num_envs, np.bool_) for key in info}

    def action_masks(self) -> Array:
        return self.batch.masks.copy()

    def render(self) -> tuple[Any, ...]:
        return tuple(self._renderer.render(self.batch.game(index)) for index in range(self.num_envs))
