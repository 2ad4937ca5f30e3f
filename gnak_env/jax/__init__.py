"""The game in JAX, for Pgx, JaxMARL and mctx. See docs/jax.md.

The rule files have the names of those in `gnak_env/engine/`, and must agree with them step for step. Each function
takes one game and has no branch on its contents, so that `jax.vmap` makes a batch of it.
"""

from gnak_env.extras import require_extra

require_extra("jax", "jax", "pgx")

from gnak_env.jax.env import GnakGnak  # noqa: E402
from gnak_env.jax.multi_agent import MultiAgentGnakGnak  # noqa: E402
from gnak_env.jax.pgx_state import State  # noqa: E402
from gnak_env.jax.results import MoveResults  # noqa: E402

__all__ = ["GnakGnak", "MoveResults", "MultiAgentGnakGnak", "State"]
