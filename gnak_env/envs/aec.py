"""The PettingZoo environment."""

from collections.abc import Iterable
from copy import copy
from typing import Any

import numpy as np
from gymnasium.spaces import Dict, Space
from pettingzoo import AECEnv

from gnak_env.checks import unknown
from gnak_env.engine.actions import NUM_ACTIONS
from gnak_env.engine.state import Array, copy_of
from gnak_env.envs import spaces
from gnak_env.envs.episodes import check_limit, episode_seed, is_masked_choice, start_episode, warn_of_forfeit
from gnak_env.envs.one_game import PlaysOneGame
from gnak_env.formats.starts import StartsSpec
from gnak_env.game import Game, IllegalAction, events_of, states_of
from gnak_env.history.tally import NO_ACTION, Tally, add_to_tallies, no_counts
from gnak_env.render.renderer import RENDER_FPS, RENDER_MODES
from gnak_env.rules import DEFAULT_RULES, ENV_VERSION, SEATS, Rules

AGENTS = ("prune_0", "blanc_0", "prune_1", "blanc_1")
"""In the order of SEATS: each is named after its team."""

_SEAT_INDEX = {agent: seat for seat, agent in enumerate(AGENTS)}
_AGENT_AT = dict(zip(SEATS, AGENTS, strict=True))
_ALL_SEATS = np.arange(len(SEATS))
_RESET_NEEDED = "call reset() before using the environment"


class GnakGnakEnv(PlaysOneGame, AECEnv):
    """Four agents take turns. It checks its own calls, so it needs none of PettingZoo's slow wrappers.

    A masked action raises IllegalAction. With `on_illegal="forfeit"` it loses the game for the agent's whole team.
    `max_cycles` truncates the game after that many cycles of four decisions.
    """

    metadata = {  # noqa: RUF012
        "name": f"gnak_gnak_v{ENV_VERSION}",
        "render_modes": list(RENDER_MODES),
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }
    _STORED = PlaysOneGame._STORED | {
        "dtype": "_dtype",
        "max_decisions": "_max_decisions",
        "decisions": "_decisions",
        "is_over": "_is_over",
        "tallies": "_tallies",
    }

    def __init__(
        self,
        render_mode: str | None = None,
        rules: Rules = DEFAULT_RULES,
        *,
        on_illegal: str = "raise",
        max_cycles: int | None = None,
        dtype: Any = "int8",
        events: bool = False,
        starts: StartsSpec | None = None,
        tally: bool = False,
    ) -> None:
        self._max_decisions = len(AGENTS) * check_limit("max_cycles", max_cycles)
        self._set_up(rules, on_illegal, render_mode, events, starts)
        # For each agent, by seat and kind: all from its last decision on.
        self._tallies = np.zeros((len(AGENTS), len(SEATS), len(Tally._fields)), np.int32) if tally else None
        self.possible_agents = list(AGENTS)
        self.action_spaces = {agent: spaces.action_space() for agent in AGENTS}
        self.observation_spaces = {
            agent: Dict(observation=spaces.observation_space(rules, dtype), action_mask=spaces.mask_space())
            for agent in AGENTS
        }
        self.state_space = spaces.state_space(rules, dtype)
        self._dtype, self._is_over, self._decisions = self.state_space.dtype, False, 0

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state | {"tallies": copy(state["tallies"])})  # Ray hands over arrays that cannot be written

    @property
    def game(self) -> Game:
        """The game in progress, hidden cards included."""
        if self._game is None:
            raise RuntimeError(_RESET_NEEDED)
        return self._game

    def observation_space(self, agent: str) -> Space[Any]:
        """A Dict: "observation" is `[233]` of `dtype` under the default rules, and "action_mask" is `[127] int8`."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        """`Discrete(127)`. Its `sample` takes the action mask."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start the game of this seed, or else the next one. `options["position"]` is where it starts."""
        seed = episode_seed(seed, self._seed)
        (self._game, self._start), self._seed = start_episode(seed, self.rules, options, self._starts), seed
        self.agents, self._is_over, self._decisions = list(AGENTS), False, 0
        self.rewards = dict.fromkeys(AGENTS, 0.0)
        self._cumulative_rewards = dict.fromkeys(AGENTS, 0.0)
        self.terminations = dict.fromkeys(AGENTS, False)
        self.truncations = dict.fromkeys(AGENTS, False)
        info = ({"illegal_action": False} if self._forfeits else {}) | ({"start": self._start} if self._starts else {})
        self.infos: dict[str, dict[str, Any]] = {agent: dict(info) for agent in AGENTS}
        if self._tallies is not None:
            self._forget_tallies()
            self._tally(states_of(self._game), NO_ACTION)
        self.agent_selection = _AGENT_AT[self._game.to_move]  # type: ignore[index]
        if self._gives_events:
            self._give_events()
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        """Take an action for `agent_selection`. Once the game is over, each agent steps None to leave."""
        game = self.game
        if self._is_over:
            if not self.agents:
                raise IllegalAction("the game is over and every agent has left: call reset()")
            if action is not None:
                raise IllegalAction("the game is over, so the only action is None")
            self._was_dead_step(action)
            return
        before = None if self._tallies is None else copy_of(states_of(game))
        try:
            game.step(action)
        except IllegalAction:
            if not (self._forfeits and is_masked_choice(game, action)):
                raise
            # A new dictionary, since callers may have kept the old one.
            self.infos[self.agent_selection] = self.infos[self.agent_selection] | {"illegal_action": True}
            warn_of_forfeit(self)
            if before is not None:
                self._tally(before, NO_ACTION)
            self._finish(SEATS[(_SEAT_INDEX[self.agent_selection] + 1) % 2])
            return
        self._decisions += 1
        if before is not None:
            self._tally(before, int(action))
        if self._gives_events:
            self._give_events()
        # Rewards come only with the last move, so there is never a cumulative one to clear before it.
        if (seat := game.to_move) is None or self._decisions == self._max_decisions:
            self._finish(game.winner)
        else:
            self.agent_selection = _AGENT_AT[seat]
        if self.render_mode == "human":
            self.render()

    def _give_events(self) -> None:
        events, infos = events_of(self.game, _ALL_SEATS), self.infos
        for agent, seat in _SEAT_INDEX.items():
            info = infos[agent] = infos[agent].copy()
            info["events"] = events[seat]

    def _tally(self, before: Array, action: int) -> None:
        assert self._tallies is not None
        rows = np.empty((len(AGENTS) * len(Tally._fields), len(SEATS)), np.int32)
        add_to_tallies(before, action, no_counts(1), self._tallies, rows)
        each = iter(rows)  # the agents take them in turn
        for agent in AGENTS:
            info = self.infos[agent] = self.infos[agent].copy()
            for name in Tally._fields:
                info[name] = next(each)

    def _forget_tallies(self) -> None:
        if self._tallies is not None:
            self._tallies = np.zeros_like(self._tallies)

    def _finish(self, winner: str | None) -> None:
        self._is_over = True
        for agent in AGENTS:
            self.terminations[agent], self.truncations[agent] = winner is not None, winner is None
            if winner is not None:
                self.rewards[agent] = 1.0 if agent.startswith(winner) else -1.0
        self._accumulate_rewards()

    def observe(self, agent: str) -> dict[str, Array]:
        """What the agent may know, as in `observation_space`. Its mask is all zero unless it is to move."""
        if agent not in _SEAT_INDEX:
            raise unknown("agent", agent, AGENTS)
        game, seat = self.game, SEATS[_SEAT_INDEX[agent]]
        mask = game.action_mask().view(np.int8) if seat == game.to_move else np.zeros(NUM_ACTIONS, np.int8)
        return {"observation": game.observe(seat).astype(self._dtype, copy=False), "action_mask": mask}

    def agent_iter(self, max_iter: int = 2**63) -> Iterable[str]:
        """The agent that is to move, again and again, until all have left."""
        if self._game is None:
            raise RuntimeError(_RESET_NEEDED)
        return super().agent_iter(max_iter)

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """The observation, reward, termination, truncation and info of the agent that is to move."""
        if self._game is None:
            raise RuntimeError(_RESET_NEEDED)
        return super().last(observe)

    def state(self) -> Array:
        """The full state from prune's seat, `[389]` of `dtype` by default. It is for a critic, never for a policy."""
        return self.game.full_state().astype(self._dtype, copy=False)

    def render(self) -> Any:
        """The game as text, or as a `[640, 640, 3] uint8` picture, as `render_mode` says. "human" prints the text."""
        return self._renderer.render(self.game)


def env(
    render_mode: str | None = None,
    rules: Rules = DEFAULT_RULES,
    *,
    on_illegal: str = "raise",
    max_cycles: int | None = None,
    dtype: Any = "int8",
    events: bool = False,
    starts: StartsSpec | None = None,
    tally: bool = False,
) -> GnakGnakEnv:
    """The PettingZoo AEC environment. docs/libraries.md has a table of the options that every environment takes."""
    return GnakGnakEnv(
        render_mode,
        rules,
        on_illegal=on_illegal,
        max_cycles=max_cycles,
        dtype=dtype,
        events=events,
        starts=starts,
        tally=tally,
    )


raw_env = GnakGnakEnv
