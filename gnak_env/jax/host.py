"""Asking an ordinary policy for its moves from inside a compiled program."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from threading import Lock
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.experimental.buffer_callback import buffer_callback

from gnak_env.checks import check_integers, shown
from gnak_env.engine.actions import NUM_ACTIONS
from gnak_env.engine.state import NOBODY, NUM_SEATS
from gnak_env.jax.env import GnakGnak
from gnak_env.jax.pgx_state import State, has_ended
from gnak_env.jax.state import varying_with
from gnak_env.play.draws import is_mixture
from gnak_env.play.players import at_seat, check_plays_under, has_memory, is_stateless, name_of, takes_games


def through_the_host(policy: Any) -> Callable[..., Array]:
    """See `agents.jax_policy`. The policy, or each of its members, has `act_batch`."""
    nothing = np.empty(0, np.uint64)
    for player, _ in _rows_by_player(policy, nothing, nothing):
        if has_memory(player) or takes_games(player):
            raise ValueError(
                f"the policy {name_of(player)} cannot play inside JAX, whose states keep no history and no memory: "
                "it must be a function (observations, masks) -> actions, or have act_batch and no act_with_memory"
            )
    turn = nullcontext() if is_stateless(policy) else Lock()  # each device calls from a thread of its own

    def on_host(*arrays: Array) -> Array:
        shape = arrays[0].shape
        seats, halves, *views = (each.reshape(-1, *each.shape[len(shape) :]) for each in arrays)
        actions, game_seeds = np.zeros(len(seats), np.int32), halves[:, 0].astype(np.uint64) << 32 | halves[:, 1]
        with turn:
            for player, rows in _rows_by_player(policy, seats, game_seeds):
                if len(rows):
                    actions[rows] = _ask(player, *(view[rows] for view in views))
        return actions.reshape(shape)

    def act_in_one(state: State, is_wanted: Array, seed: Array) -> Array:
        seat = jnp.where(is_wanted & ~has_ended(state), state.current_player, NOBODY)
        observation = GnakGnak(state._rules).observe(state)  # a wrapper may have changed `state.observation`
        action = _call_host(on_host, seat, state._table.seed, observation, state.legal_action_mask, seed)
        return varying_with(seat, varying_with(seed, action))

    def act(key: Array, states: State, where: Array = True) -> Array:
        if not isinstance(states, State):
            raise ValueError(f"this takes a key and states of GnakGnak, not {shown(states)}")
        check_plays_under(policy, states._rules)
        shape, act_in_all = jnp.shape(states.current_player), act_in_one
        for _ in shape:
            act_in_all = jax.vmap(act_in_all)
        return act_in_all(states, jnp.full(shape, where, bool), jax.random.bits(key, shape, jnp.uint32))

    return jax.jit(act)


def _call_host(function: Callable[..., Array], *arrays: Array) -> Array:
    """One integer from a function of NumPy arrays. Under `vmap` they all gain an axis, and it is still one call."""
    result = jax.ShapeDtypeStruct((), jnp.int32)

    def returning(*arrays: Array) -> Array:
        return function(*map(np.asarray, arrays))

    def in_place(context: object, out: Array, *arrays: Array) -> None:
        np.asarray(out)[...] = returning(*arrays)

    # On a CPU, `pure_callback` waits for a free thread to copy a large batch, and on one core that is for ever.
    if jax.default_backend() == "cpu":
        return buffer_callback(in_place, result, vmap_method="broadcast_all")(*arrays)
    return jax.pure_callback(returning, result, *arrays, vmap_method="broadcast_all")


def _rows_by_player(policy: Any, seats: Array, game_seeds: Array) -> list[tuple[Any, Array]]:
    """Every player of a team or a mixture, once, with the games in which it is to move."""

    def shared_out(holder: Any, seat: int, rows: Array) -> Iterator[tuple[Any, Array]]:
        if is_mixture(player := at_seat(holder, seat)):
            drawn = player.draw_members(game_seeds[rows], seat)
            for number, member in enumerate(player.members):
                yield from shared_out(member, seat, rows[drawn == number])
        else:
            yield player, rows

    found: dict[int, tuple[Any, list[Array]]] = {}
    for seat in range(NUM_SEATS):
        for player, rows in shared_out(policy, seat, np.flatnonzero(seats == seat)):
            found.setdefault(id(player), (player, []))[1].append(rows)
    return [(player, np.sort(np.concatenate(parts))) for player, parts in found.values()]


def _ask(player: Any, observations: Array, masks: Array, seeds: Array) -> Array:
    """An illegal action would lose the game unnoticed, and pass for weak play."""
    name, answer = name_of(player), player.act_batch(observations, masks.copy(), seeds.astype(np.uint64))
    actions = check_integers(f"the actions of {name}", answer, len(masks), np.int64)
    is_legal = (actions >= 0) & (actions < NUM_ACTIONS) & masks[np.arange(len(masks)), actions % NUM_ACTIONS]
    if not is_legal.all():
        raise ValueError(f"the policy {name} returned the illegal action {actions[is_legal.argmin()]}")
    return actions
