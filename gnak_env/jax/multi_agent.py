"""The game with the interface of JaxMARL's `MultiAgentEnv`. It does not need that package."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gnak_env.engine.actions import NUM_ACTIONS
from gnak_env.engine.layout import full_state_high, observation_high
from gnak_env.engine.state import NOBODY
from gnak_env.envs.aec import AGENTS
from gnak_env.jax.env import GnakGnak
from gnak_env.jax.pgx_state import State
from gnak_env.jax.state import EACH_SEAT, choose
from gnak_env.rules import DEFAULT_RULES, Rules

ByAgent: TypeAlias = dict[str, Array]
Transition: TypeAlias = tuple[ByAgent, State, ByAgent, ByAgent, dict[str, Array]]

_jit_method = partial(jax.jit, static_argnums=0)


class MultiAgentGnakGnak:
    """All four agents act on every step, but only the seat to move counts. The others have the no-op alone."""

    name, num_agents, noop = "GnakGnak", len(AGENTS), NUM_ACTIONS

    def __init__(self, rules: Rules = DEFAULT_RULES, *, world_state: bool = False) -> None:
        """With `world_state`, the observations hold `get_world_state` under that key, where MAPPO looks for it."""
        self.pgx_env, self.agents, self._shows_world_state = GnakGnak(rules), list(AGENTS), world_state
        box, discrete = _space_classes()
        high = observation_high(rules)
        self.observation_spaces = {agent: box(0, high, high.shape, jnp.int8) for agent in AGENTS}
        self.action_spaces = {agent: discrete(NUM_ACTIONS + 1) for agent in AGENTS}

    @property
    def agent_classes(self) -> dict[str, list[str]]:
        return {"prune": self.agents[::2], "blanc": self.agents[1::2]}

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def world_state_size(self) -> int:
        return len(full_state_high(self.pgx_env.rules))

    @_jit_method
    def reset(self, key: Array) -> tuple[ByAgent, State]:
        state = self.pgx_env.init(key)
        return self.get_obs(state), state

    @_jit_method
    def step(
        self, key: Array, state: State, actions: Mapping[str, Array], reset_state: State | None = None
    ) -> Transition:
        """`step_env`, after which a game that has ended gives way to `reset_state`, or else to a new game."""
        key, for_reset = jax.random.split(key)
        _, state, rewards, dones, infos = self.step_env(key, state, actions)
        state = choose(dones["__all__"], self.pgx_env.init(for_reset) if reset_state is None else reset_state, state)
        return self.get_obs(state), state, rewards, dones, infos

    @_jit_method
    def step_env(self, key: Array, state: State, actions: Mapping[str, Array]) -> Transition:
        if missing := [agent for agent in AGENTS if agent not in actions]:
            raise ValueError(f"every agent needs an action, if only the no-op, but {', '.join(missing)} had none")
        # JaxMARL's baselines may leave an axis of length 1 on an action.
        chosen = jnp.stack([jnp.reshape(actions[agent], ()) for agent in AGENTS])[state.current_player]
        after = self.pgx_env.step(state, chosen)
        forfeits = after.terminated & ~state.terminated & (after._table.winner == NOBODY)
        dones = dict.fromkeys([*AGENTS, "__all__"], after.terminated | after.truncated)
        infos = {
            "truncated": jnp.full(len(AGENTS), after.truncated),
            "illegal_action": forfeits & (state.current_player == EACH_SEAT),
        }
        return self.get_obs(after), after, _by_agent(after.rewards), dones, infos

    @_jit_method
    def get_obs(self, state: State) -> ByAgent:
        observations = _by_agent(jax.vmap(partial(self.pgx_env.observe, state))(EACH_SEAT))
        return observations | ({"world_state": self.get_world_state(state)} if self._shows_world_state else {})

    @_jit_method
    def get_world_state(self, state: State) -> Array:
        """A row for each agent: the full state from its side. It is for a central critic, never for a policy."""
        return jax.vmap(partial(self.pgx_env.full_state, state))(EACH_SEAT)

    @_jit_method
    def get_avail_actions(self, state: State) -> ByAgent:
        is_to_move = ((state.current_player == EACH_SEAT) & ~state.terminated & ~state.truncated)[:, None]
        return _by_agent(jnp.hstack([is_to_move & state.legal_action_mask[None], ~is_to_move]))

    get_legal_moves = get_avail_actions  # its name in JaxMARL's Hanabi, and in the baselines for that game


def _by_agent(rows: Array) -> ByAgent:
    return dict(zip(AGENTS, rows, strict=True))


def _space_classes() -> tuple[Any, Any]:
    """JaxMARL's wrappers take only its own spaces. Where it is not installed, two like them stand in."""
    if find_spec("jaxmarl") is None:
        return _Box, _Discrete
    from jaxmarl.environments.spaces import Box, Discrete

    return Box, Discrete


@dataclass
class _Box:
    low: int
    high: Array
    shape: tuple[int, ...]
    dtype: Any

    def sample(self, key: Array) -> Array:
        return jax.random.randint(key, self.shape, self.low, self.high + 1, self.dtype)

    def contains(self, x: Array) -> Array:
        return jnp.all((x >= self.low) & (x <= self.high))


class _Discrete(_Box):
    def __init__(self, n: int) -> None:
        super().__init__(0, np.int32(n - 1), (), jnp.int32)
        self.n = n
