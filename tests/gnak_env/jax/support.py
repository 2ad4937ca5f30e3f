"""What the JAX tests share. Each `Rules` and each size of batch is compiled again, so there are few of both."""

import functools
import random

import numpy as np
import pytest

from gnak_env import SEATS, Game, Rules
from tests.support import random_play

jax = pytest.importorskip("jax")
pgx = pytest.importorskip("pgx")

from gnak_env.jax import GnakGnak  # noqa: E402

USUAL = Rules()
ODD = Rules(48, 8, idle_switch=True, max_rounds=3, pawns=1, exchange=False, open_hands=True)  # no option is as usual
both_rules = pytest.mark.parametrize("rules", [USUAL, ODD], ids=["usual", "odd"])
BATCH = 32


def stacked(states):
    return jax.tree.map(lambda *rows: np.stack(rows), *states)


def row_of(states, row):
    return jax.tree.map(lambda rows: np.asarray(rows)[row], states)


def keys(seed, count=BATCH):
    return jax.random.split(jax.random.key(seed), count)


def states_of(games):
    return stacked(map(GnakGnak(games[0].rules).from_game, games))


@functools.cache
def batched(rules, method):
    return jax.jit(jax.vmap(getattr(GnakGnak(rules), method)))


@functools.cache
def _pool(rules):
    return [game for seed in range(6) for game in random_play(seed, rules, every=3)]


def varied_games(rules, seed):
    """A batch of games at every stage, with each phase among them."""
    generator, pool = random.Random(seed), _pool(rules)
    phases = sorted({game.phase for game in pool})
    games = [generator.choice([game for game in pool if game.phase == phase]) for phase in phases * 2]
    return [game.clone() for game in games + generator.sample(pool, BATCH - len(games))]


def assert_shows(states, games: list[Game]):
    """Every public field of the states is what the games say."""
    states = jax.device_get(states)
    for row, game in enumerate(games):
        seat, is_over = game.to_move or SEATS[0], game.phase == "over"
        rewards = {None: [0, 0, 0, 0], "prune": [1, -1, 1, -1], "blanc": [-1, 1, -1, 1]}[game.winner]
        assert SEATS[states.current_player[row]] == seat
        assert states.observation[row].tobytes() == game.observe(seat).tobytes()
        assert states.legal_action_mask[row].tobytes() == (game.action_mask() | is_over).tobytes()
        assert (states.terminated[row], states.truncated[row]) == (bool(game.winner), is_over and not game.winner)
        assert states.rewards[row].tolist() == rewards
