"""The Gymnasium environment: one learner plays a team."""

from typing import Any

import gymnasium
import numpy as np

from gnak_env.engine.state import Array
from gnak_env.envs import spaces
from gnak_env.envs.episodes import episode_seed, forfeits, is_masked_choice, warn_of_forfeit
from gnak_env.envs.seating import HasPlayers, Players, Seating
from gnak_env.game import Game, IllegalAction, seed_array
from gnak_env.render import RENDER_FPS, RENDER_MODES, Renderer
from gnak_env.rules import DEFAULT_RULES, SEATS, Rules, check_rules


class TeamEnv(HasPlayers, gymnasium.Env[Array, Any]):
    """The learner plays both seats of `team`, or that colour's seat alone beside `partner`.

    `opponent` plays the other team, at random by default. A masked action loses the game and sets
    `info["illegal_action"]`, since the libraries' checkers step without masks; `on_illegal="raise"` raises instead.
    """

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012
    _gives_events = False  # for an older pickle

    def __init__(
        self,
        team: str = "prune",
        opponent: Players = None,
        *,
        partner: Players = None,
        rules: Rules = DEFAULT_RULES,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        dtype: Any = "int8",
        events: bool = False,
    ) -> None:
        self.rules = check_rules(rules)
        self._seating = Seating(team, opponent, partner, rules).copied_now()
        self._forfeits = forfeits(on_illegal)
        self._renderer = Renderer(render_mode)
        self.render_mode = self._renderer.mode
        self.observation_space = spaces.observation_space(rules, dtype)
        self._gives_events = bool(events)
        self.action_space = spaces.action_space()
        self._game: Game | None = None
        self._seed: int | None = None
        self._has_forfeited = False

    @property
    def game(self) -> Game:
        """The game in progress, hidden cards included."""
        if self._game is None:
            raise gymnasium.error.ResetNeeded("call reset() before using the environment")
        return self._game

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        game_seed = episode_seed(seed, self._seed)
        self._game = self._seating.start(game_seed, self.rules, options)
        self._seed, self._has_forfeited = game_seed, False
        super().reset(seed=None if seed is None else game_seed)
        return self._view()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        game = self.game
        if self._has_forfeited:
            raise IllegalAction("the game was forfeited by an illegal action: call reset()")
        try:
            game.step(action)
        except IllegalAction:
            if not (self._forfeits and is_masked_choice(game, action)):
                raise
            self._has_forfeited = True
            warn_of_forfeit(self)
            observation, info = self._view()
            return observation, -1.0, True, False, info
        self._seating.play_others(game)
        observation, info = self._view()
        if game.to_move is not None:
            return observation, 0.0, False, False, info
        if game.winner is None:
            return observation, 0.0, False, True, info
        return observation, 1.0 if game.winner == SEATS[self._seating.seat % 2] else -1.0, True, False, info

    def _view(self) -> tuple[Array, dict[str, Any]]:
        game = self.game
        seat, mask = game.to_move or self._seating.team, game.action_mask().view(np.int8)
        info = {"action_mask": mask, "illegal_action": self._has_forfeited, "seat": SEATS.index(seat)}
        if self._seating.has_lists:
            info |= {role: int(drawn[0]) for role, drawn in self._seating.draws(seed_array(game.seed)).items()}
        if self._gives_events:
            info["events"] = game.events(seat)
        if self.render_mode == "human":
            self.render()
        return game.observe(seat).astype(self.observation_space.dtype, copy=False), info

    def action_masks(self) -> Array:
        """The legal actions as booleans, under the name that MaskablePPO looks for."""
        return self.game.action_mask()

    def render(self) -> Any:
        return self._renderer.render(self.game)

    def close(self) -> None:
        self._renderer.close()
