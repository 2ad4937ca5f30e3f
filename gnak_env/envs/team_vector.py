"""The Gymnasium vector environment, which steps one batch."""

import secrets
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from gnak_env.checks import is_list, shown, unknown
from gnak_env.engine.state import Array
from gnak_env.envs import spaces
from gnak_env.envs.episodes import check_limit, episode_seed, first_seeds
from gnak_env.envs.members import ROLES, Members
from gnak_env.envs.seating import Players, Seating
from gnak_env.envs.team_batch import BATCH_RENDER_MODES, Asked, HasPlayersInBatch, TeamBatch
from gnak_env.formats.starts import StartsSpec
from gnak_env.game import IllegalAction
from gnak_env.pickling import OwnsArrays
from gnak_env.render.renderer import RENDER_FPS
from gnak_env.rules import DEFAULT_RULES, Rules, check_rules


class TeamVectorEnv(OwnsArrays, HasPlayersInBatch, VectorEnv[Array, Array, Array]):
    """`num_envs` `TeamEnv`s at once, stepped by `threads`. `max_episode_steps` truncates a game.

    By default a game that has ended restarts on the next step, which ignores its action.
    """

    metadata = {  # noqa: RUF012
        "autoreset_mode": AutoresetMode.NEXT_STEP,
        "render_modes": list(BATCH_RENDER_MODES),
        "render_fps": RENDER_FPS,
    }

    def __init__(
        self,
        num_envs: int,
        team: str = "prune",
        opponent: Players = None,
        *,
        partner: Players = None,
        rules: Rules = DEFAULT_RULES,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        threads: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        dtype: Any = "float32",
        events: bool = False,
        starts: StartsSpec | None = None,
        tally: bool = False,
        state: bool = False,
    ) -> None:
        # Gymnasium has no vector form of TimeLimit, and hands its limit to the environment instead.
        self._step_limit = check_limit("max_episode_steps", max_episode_steps)
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            raise unknown("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode]) from None
        # Gymnasium's wrappers read the metadata, and TorchRL the attribute.
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.rules = check_rules(rules)
        self.single_observation_space = spaces.observation_space(rules, dtype)
        self.single_state_space = spaces.state_space(rules, dtype)
        seating = Seating(team, opponent, partner, rules)
        asked = Asked(bool(events), bool(tally), self.single_state_space.dtype if state else None)
        self.batch = TeamBatch(
            num_envs, secrets.randbits(63), rules, threads, seating, on_illegal, render_mode, starts, asked
        )
        self.num_envs, self.render_mode = len(self.batch), self.batch.render_mode
        self.single_action_space = spaces.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = spaces.batch_action_space(self.num_envs)
        self._ended, self._steps = np.zeros(self.num_envs, np.bool_), np.zeros(self.num_envs, np.int64)
        self._members, self._has_reset = Members(self.batch, self.single_observation_space), False

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """One seed gives each game an independent seed of its own. A list gives them directly.

        `options["reset_mask"]` picks the games to reset, and the infos hold those alone. `options["position"]` is where
        they start.
        """
        is_reset = self._check_mask((options or {}).get("reset_mask"))
        self._reset(np.flatnonzero(is_reset), seed, options)
        return self._observations(), self._info(np.zeros(self.num_envs, np.bool_), only=is_reset)

    def _reset(self, games: Array, seed: Any = None, options: dict[str, Any] | None = None) -> None:
        self.batch.check_start(options)
        if seed is None:
            self.batch.reset(games)
        elif isinstance(seed, Sequence) or np.ndim(seed):
            self.batch.reset(games, self._own_seeds(seed)[games])
        else:
            if len(games) == self.num_envs:
                self.batch.reseed(seed)
            else:
                self.batch.reset(games, first_seeds(seed, self.num_envs)[games])
            super().reset(seed=int(seed))
        for index in games.tolist() if options else ():
            self.batch.start_from(index, options)
        self._ended[games], self._steps[games], self._has_reset = False, 0, True

    def _check_mask(self, mask: Any) -> Array:
        if mask is None:
            return np.ones(self.num_envs, np.bool_)
        if not isinstance(mask, np.ndarray) or mask.dtype != np.bool_ or mask.shape != (self.num_envs,):
            raise ValueError(f"reset_mask must be an array of {self.num_envs} booleans, not {shown(mask)}")
        return mask

    def _own_seeds(self, seeds: Any) -> Array:
        """Where a list has None, the game takes the seed that follows its present one."""
        if len(seeds) != self.num_envs:
            raise ValueError(f"a list of seeds must have {self.num_envs}, one for each game, not {len(seeds)}")
        return np.array([episode_seed(*pair) for pair in zip(seeds, self.batch.episode_seeds, strict=True)], np.uint64)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """`TeamEnv.step` for `[games]` actions.

        Returns observations of `dtype`, `[games, 233]` under the default rules, `[games] float64` rewards,
        `[games] bool` terminations and truncations, and an info of arrays with a row for each game.
        """
        if not self._has_reset:
            raise gymnasium.error.ResetNeeded("call reset() before using the environment")
        actions = np.array(actions, dtype=object) if isinstance(actions, list | tuple) else np.asarray(actions)
        if actions.shape != (self.num_envs,):
            raise IllegalAction(f"actions must have the shape ({self.num_envs},), not the shape {actions.shape}")
        playing = np.flatnonzero(~self._ended)
        has_ended_games = len(playing) < self.num_envs
        if has_ended_games and self.autoreset_mode is AutoresetMode.DISABLED:
            raise gymnasium.error.ResetNeeded(
                f'game {self._ended.argmax()} has ended: call reset(options={{"reset_mask": terminated | truncated}})'
            )
        result, forfeited = self.batch.play(actions[playing], playing)
        if has_ended_games:
            self.batch.reset(np.flatnonzero(self._ended))

        rewards = np.zeros(self.num_envs, np.float64)
        terminated, truncated, illegal = np.zeros((3, self.num_envs), np.bool_)
        rewards[playing], illegal[playing] = result.rewards(self.batch.seating.team), forfeited
        terminated[playing], truncated[playing] = result.terminated, result.truncated
        self._steps = (self._steps + 1) * ~self._ended
        truncated |= self._steps >= self._step_limit
        self._ended = terminated | truncated
        restarts_now = self.autoreset_mode is AutoresetMode.SAME_STEP and self._ended.any()
        info = self._restart_ended(illegal) if restarts_now else self._info(illegal)
        return self._observations(), rewards, terminated, truncated, info

    def _restart_ended(self, illegal: Array) -> dict[str, Any]:
        """Returns the new games' info, with the last observation and info of the old ones."""
        ended, games = self._ended.copy(), np.flatnonzero(self._ended)
        observations = np.full(self.num_envs, None, object)
        for index in games.tolist():
            observations[index] = self.batch.observations[index].astype(self.observation_space.dtype)
        final = _held_by(ended, {"final_obs": observations, "final_info": self._info(illegal, only=ended)})
        self._reset(games)
        return self._info(np.zeros(self.num_envs, np.bool_)) | final

    def _info(self, illegal: Array, only: Array | None = None) -> dict[str, Any]:
        facts = self.batch.facts(slice(None), illegal)
        if only is None:
            return _held_by(np.ones(self.num_envs, np.bool_), facts)
        for values in facts.values():
            values[~only] = 0
        return _held_by(only, facts)

    def _observations(self) -> Array:
        return self.batch.observations.astype(self.observation_space.dtype)

    def action_masks(self) -> Array:
        """The legal actions, as a new `[games, 127] bool` array."""
        return self.batch.masks.copy()

    def render(self) -> tuple[Any, ...]:
        """What `TeamEnv.render` gives, for each game."""
        return tuple(map(self.batch.render, range(self.num_envs)))

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """As in `SyncVectorEnv`: what each game's method returns, or the attribute itself if it is no method."""
        games = range(self.num_envs)
        values = self._members.get(name, games)
        if name in ROLES or not callable(values[0]):
            return tuple(values)
        return tuple(self._members.call(name, games, *args, **kwargs))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """An attribute of each game, such as "game" or "opponent"."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """A list or a tuple has a value for each game. Anything else is for all of them."""
        if name == "starts" and is_list(values):
            raise ValueError("all the games share their starts: pass read_starts(...), or set the attribute starts")
        if not is_list(values):
            values = [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(f"a list of values must have {self.num_envs}, one for each game, not {len(values)}")
        self._members.set(name, dict(enumerate(values)))


def _held_by(games: Array, info: dict[str, Any]) -> dict[str, Any]:
    """Gymnasium pairs each key of an info with one that says which games have it."""
    return info | {f"_{key}": games.copy() for key in info}
