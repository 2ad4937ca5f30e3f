"""Our policies as opponents and partners of a JAX program."""

import os
from collections.abc import Callable
from typing import Any

from agents.loading.names import load_policy
from agents.policies.custom import as_policy
from agents.policies.pair import Pair
from gnak_env.play.players import members_of


def jax_policy(policy: Any) -> Callable[..., Any]:
    """A batch policy, a team or a name as `act(key, states, where=True)`, for use inside `jit`. See docs/jax.md.

    `states` are a batch of Pgx states, and `key` decides all random choices. It returns `[games] int32`, from one call
    to the host. A game that has ended, or in which `where` is false, is not asked about, and gets the action 0.
    """
    from gnak_env.jax.host import through_the_host

    members = [
        load_policy(each) if isinstance(each, str | os.PathLike) else as_policy(each) for each in members_of(policy)
    ]
    return through_the_host(Pair(*members) if len(members) > 1 else members[0])
