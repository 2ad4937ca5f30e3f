"""The PettingZoo environment under its versioned name, for tools that take such a module."""

from gnak_env.envs.aec import env, raw_env
from gnak_env.envs.parallel import parallel_env

__all__ = ["env", "parallel_env", "raw_env"]
