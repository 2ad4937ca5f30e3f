"""The PettingZoo environment for libraries that step all the agents at once."""

from collections.abc import Mapping
from typing import Any

from pettingzoo.utils.conversions import turn_based_aec_to_parallel_wrapper

from gnak_env.checks import shown
from gnak_env.envs.aec import GnakGnakEnv
from gnak_env.formats.starts import Starts, StartsSpec
from gnak_env.game import IllegalAction


class ParallelGnakGnakEnv(turn_based_aec_to_parallel_wrapper):
    """PettingZoo's own conversion, which plays the action of `info["active_agent"]` and ignores the others.

    This also names that agent after a reset, and leaves alone the infos that it gave before.
    """

    aec_env: GnakGnakEnv

    @property
    def starts(self) -> Starts | None:
        """The positions that games begin from, or None for the opening. Setting it changes the games to come."""
        return self.aec_env.starts

    @starts.setter
    def starts(self, starts: StartsSpec | None) -> None:
        self.aec_env.starts = starts

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        """The observations and infos of a new game."""
        observations, infos = super().reset(seed, options)
        return observations, {
            agent: info | {"active_agent": self.aec_env.agent_selection} for agent, info in infos.items()
        }

    def step(self, actions: Mapping[str, Any]) -> tuple[Any, ...]:
        """Take one decision. Returns the observations, rewards, terminations, truncations and infos, by agent."""
        table = self.aec_env
        if table.game.to_move and table.agents:
            if not isinstance(actions, Mapping) or table.agent_selection not in actions:
                raise IllegalAction(f"actions must map {table.agent_selection} to its action, not be {shown(actions)}")
            table._forget_tallies()  # here every agent is told of every step
            table.infos = {agent: info | {"active_agent": None} for agent, info in table.infos.items()}
        return tuple(super().step(actions))


def parallel_env(*args: Any, **options: Any) -> ParallelGnakGnakEnv:
    """The PettingZoo parallel environment. It takes what `env` takes."""
    return ParallelGnakGnakEnv(GnakGnakEnv(*args, **options))
