"""Our policies as opponents and partners of a JAX program."""

from collections.abc import Callable
from typing import Any

from agents.loading.names import team_as_policy


def jax_policy(policy: Any) -> Callable[..., Any]:
    """A batch policy, a team or a name as `act(key, states, where=True)`, for use inside `jit`. See docs/jax.md.

    `states` are a batch of Pgx states, and `key` decides all random choices. It returns `[games] int32`, from one call
    to the host. A game that has ended, or in which `where` is false, is not asked about, and gets the action 0.
    """
    from gnak_env.jax.host import through_the_host

    return through_the_host(team_as_policy(policy))
