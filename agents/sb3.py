"""The Stable-Baselines3 vector environment, which steps one batch."""

from collections.abc import Iterable, Sequence
from typing import Any

import gymnasium
import numpy as np

from gnak_env import Rules
from gnak_env.checks import is_integer, is_list
from gnak_env.engine import Array
from gnak_env.envs import spaces
from gnak_env.envs.episodes import episode_seed, first_seeds
from gnak_env.envs.members import Members
from gnak_env.envs.seating import Players, Seating
from gnak_env.envs.team_batch import Asked, HasPlayersInBatch, TeamBatch
from gnak_env.extras import require_extra
from gnak_env.formats.starts import StartsSpec
from gnak_env.pickling import OwnsArrays
from gnak_env.render.renderer import RENDER_FPS
from gnak_env.rules import DEFAULT_RULES, check_rules

require_extra("train", "stable_baselines3")
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn  # noqa: E402


class TeamVecEnv(OwnsArrays, HasPlayersInBatch, VecEnv):
    """Many `gnak_env.TeamEnv`s at once, as a Stable-Baselines3 `VecEnv`.

    A game that ends restarts in the same step, as SB3 expects. `threads` step the `num_envs` games, and the other
    arguments are those of `TeamEnv`.
    """

    def __init__(
        self,
        num_envs: int,
        team: str = "prune",
        opponent: Players = None,
        *,
        partner: Players = None,
        rules: Rules = DEFAULT_RULES,
        on_illegal: str = "raise",
        seed: int | None = None,
        threads: int = 1,
        render_mode: str | None = None,
        dtype: Any = "float32",
        events: bool = False,
        starts: StartsSpec | None = None,
        tally: bool = False,
        state: bool = False,
    ) -> None:
        observation_space = spaces.observation_space(check_rules(rules), dtype)
        seating = Seating(team, opponent, partner, rules)
        self.state_space = spaces.state_space(rules, dtype)
        self._next_seed: int | None = episode_seed(seed, None)
        asked = Asked(bool(events), bool(tally), self.state_space.dtype if state else None)
        self.batch = TeamBatch(
            num_envs, self._next_seed, rules, threads, seating, on_illegal, render_mode, starts, asked
        )
        self.rules, self.render_mode = rules, self.batch.render_mode
        self._games = np.arange(len(self.batch))
        self._members = Members(self.batch, observation_space)
        self._empty_infos: list[dict[str, Any]] = [{} for _ in self._games]
        super().__init__(len(self.batch), observation_space, spaces.action_space())
        self.metadata: dict[str, Any] = {**self.metadata, "render_fps": RENDER_FPS}

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next reset. Each game derives an independent stream from this one seed, and those are returned."""
        self._next_seed = episode_seed(seed, None)
        return first_seeds(self._next_seed, self.num_envs).tolist()

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        given: Sequence[Any] = options if is_list(options) else [options] * self.num_envs
        if len(given) != self.num_envs:
            raise ValueError(f"a list of options must have {self.num_envs}, one for each game, not {len(given)}")
        for each in {id(each): each for each in given}.values():
            self.batch.check_start(each)
        super().set_options([*given])

    def reset(self) -> Array:
        if self._next_seed is None:
            self.batch.reset()
        else:
            self.batch.reseed(self._next_seed)
        for index, options in enumerate(self._options):
            self.batch.start_from(index, options)
        self._next_seed = None
        self._reset_options()
        self.reset_infos = self._infos(self._games, np.zeros(self.num_envs, np.bool_))
        return self.batch.observations.astype(self.observation_space.dtype)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        result, forfeited = self.batch.play(self._actions, self._games)
        rewards = result.rewards(self.batch.seating.team)
        ended = np.flatnonzero(result.ended)
        infos = self._running_infos()
        if len(ended):
            for index, info in zip(ended.tolist(), self._infos(ended, forfeited[ended]), strict=True):
                infos[index] = info | {
                    "terminal_observation": self.batch.observations[index].astype(self.observation_space.dtype),
                    "TimeLimit.truncated": bool(rewards[index] == 0),
                    "is_success": bool(rewards[index] > 0),
                }
            self.batch.reset(ended)
            for index, info in zip(ended.tolist(), self._infos(ended, np.zeros(len(ended), np.bool_)), strict=True):
                self.reset_infos[index] = info
        return self.batch.observations.astype(self.observation_space.dtype), rewards, result.ended, infos

    def _running_infos(self) -> list[dict[str, Any]]:
        """Only what was asked for, since filling an info takes longer than a step."""
        if self.batch.asked.is_anything:
            unset = np.zeros(self.num_envs, np.bool_)
            return _by_game(self.batch.facts(self._games, unset) | {"TimeLimit.truncated": unset})
        if self.batch.seating.has_lists:
            return _by_game(self.batch.seating.draws(self.batch.seeds))
        if any(self._empty_infos):  # they serve again, unless a wrapper has written in one
            self._empty_infos = [{} for _ in range(self.num_envs)]
        return self._empty_infos.copy()

    def _infos(self, games: Array, illegal: Array) -> list[dict[str, Any]]:
        return _by_game(self.batch.facts(games, illegal))

    def action_masks(self) -> Array:
        """The legal actions of each game, as a new `[games, 127] bool` array."""
        return self.batch.masks.copy()

    def get_images(self) -> Sequence[Array | None]:
        if self.render_mode != "rgb_array":
            raise ValueError(f'images need render_mode="rgb_array", not {self.render_mode!r}')
        return self.env_method("render")

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        if method_name == "action_masks" and indices is None:  # MaskablePPO's call on every step
            return list(self.action_masks())
        return self._members.call(method_name, self._get_indices(indices), *args, **kwargs)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self._members.get(attr_name, self._get_indices(indices))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._members.set(attr_name, dict.fromkeys(self._get_indices(indices), value))

    def _get_indices(self, indices: Any) -> Iterable[int]:
        return [indices] if is_integer(indices) else super()._get_indices(indices)

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        pass


def _by_game(facts: dict[str, Array]) -> list[dict[str, Any]]:
    columns = [values.tolist() if values.ndim == 1 else values for values in facts.values()]
    return [dict(zip(facts, row, strict=True)) for row in zip(*columns, strict=True)]
