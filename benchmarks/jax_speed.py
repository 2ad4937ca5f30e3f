"""Steps a second of the JAX engine beside Pgx's backgammon, on whatever device JAX finds.

Both play random legal actions through Pgx's `auto_reset`, in one compiled scan. Every observation and mask goes into a
checksum, so that none is optimised away. The checksums of Gnak Gnak must be the same on every device.
"""

import argparse
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pgx
from jax import Array
from pgx.experimental import auto_reset
from tabulate import tabulate

from gnak_env.jax import GnakGnak

STEPS_PER_CALL = 32
WARM_UP_CALLS = 8  # new games are not typical


def random_legal(key: Array, masks: Array) -> Array:
    """The legal action with the highest hash. Pgx's `act_randomly` draws a number for every action, which costs more
    than a step does, and it works in floats, which differ between devices."""
    actions = jnp.arange(masks.shape[1], dtype=jnp.uint32)
    mixed = jax.random.bits(key, (len(masks), 1), jnp.uint32) + actions * np.uint32(0x9E3779B9)
    for shift, factor in (16, 0x85EBCA6B), (13, 0xC2B2AE35):
        mixed = (mixed ^ mixed >> shift) * np.uint32(factor)
    return (jnp.where(masks, mixed >> 8 << 8 | actions, 0).max(axis=1) & 255).astype(jnp.int32)


def fold(rows: Array) -> Array:
    rows = rows.reshape(len(rows), -1).astype(jnp.int32)
    return (rows * jnp.arange(1, rows.shape[1] + 1, dtype=jnp.int32)).sum(axis=1, dtype=jnp.int32)


class Subject:
    def __init__(self, name: str, env: Any, games: int, extra: Callable[[Any], Array] = lambda states: 0) -> None:
        def advance(carry: Any, _: None) -> tuple[Any, None]:
            states, key, sums = carry
            key, for_actions, for_games = jax.random.split(key, 3)
            actions = random_legal(for_actions, states.legal_action_mask)
            sums = 31 * sums + fold(states.observation) + fold(states.legal_action_mask) + extra(states)
            states = jax.vmap(auto_reset(env.step, env.init))(states, actions, jax.random.split(for_games, games))
            return (states, key, sums), None

        states = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), games))
        self.carry = states, jax.random.key(1), jnp.zeros(games, jnp.int32)
        jax.clear_caches()
        start = time.perf_counter()
        play = jax.jit(lambda carry: jax.lax.scan(advance, carry, length=STEPS_PER_CALL)[0], donate_argnums=0)
        self.play = play.lower(self.carry).compile()
        self.name, self.games, self.compile_seconds = name, games, time.perf_counter() - start
        for _ in range(WARM_UP_CALLS):
            self.carry = self.play(self.carry)
        self.checksum, self.speeds = f"0x{np.asarray(self.carry[2]).sum(dtype=np.uint32):08x}", list[float]()

    def measure(self, seconds: float) -> None:
        start, calls = time.perf_counter(), 0
        while time.perf_counter() - start < seconds:
            self.carry, calls = jax.block_until_ready(self.play(self.carry)), calls + 1
        self.speeds.append(calls * STEPS_PER_CALL * self.games / (time.perf_counter() - start))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    usual_games = [1024] if jax.default_backend() == "cpu" else [4096, 65_536, 1_048_576]
    parser.add_argument("--games", type=int, nargs="+", default=usual_games, help="of a batch (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=0.5, help="of one measurement (default: %(default)s)")
    parser.add_argument("--repeats", type=int, default=5, help="in turns (default: %(default)s)")
    arguments, env, rows = parser.parse_args(), GnakGnak(), []

    def with_results(states: Any) -> Array:
        scores = env.score_moves(lambda results, rows: fold(results), states)
        return fold(jnp.where(states.legal_action_mask, scores, 0))

    for games in arguments.games:
        peer = Subject("Pgx's backgammon", pgx.make("backgammon"), games)
        subjects = peer, Subject("Gnak Gnak", env, games), Subject("with each move's result", env, games, with_results)
        for subject in subjects * arguments.repeats:
            subject.measure(arguments.seconds)
        for subject in subjects:
            speed = median(subject.speeds)
            ratio = speed / median(peer.speeds)
            rows.append([subject.name, games, round(speed), ratio, subject.compile_seconds, subject.checksum])
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}")
    headers = ["", "games", "steps a second", "times backgammon", "compiling, s", "checksum"]
    print(tabulate(rows, headers, floatfmt=".1f", intfmt=","))


if __name__ == "__main__":
    main()
