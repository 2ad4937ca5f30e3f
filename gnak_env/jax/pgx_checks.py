"""Two things stop `pgx.api_test` before it has looked at a game. They are mended for that function alone."""

import sys
from typing import Any, Literal

import jax
import jax.numpy as jnp
import pgx
from jax import Array


def admit_to_api_test(env_id: str) -> None:
    checks: Any = sys.modules[pgx.api_test.__module__]
    checks.EnvId = Literal[checks.EnvId, env_id]  # Pgx has no registry, and it refuses an id that is not its own
    checks.act_randomly = _act_randomly


@jax.jit
def _act_randomly(key: Array, mask: Array) -> Array:
    """Pgx's own names an axis that one game's mask lacks. Recent JAX refuses that, for Pgx's own games too."""
    return jax.random.categorical(key, jnp.where(mask, 0.0, -jnp.inf))
