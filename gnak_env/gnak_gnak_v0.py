"""The PettingZoo environment under its versioned name, for tools that take such a module."""

from gnak_env.envs.aec import env, raw_env

__all__ = ["env", "raw_env"]
