"""`agents.jax_policy`."""

import sys

import numpy as np
import pytest

import agents
from gnak_env import SEATS, Game, Rules
from tests.gnak_env.jax.support import BATCH, USUAL, batched, jax, keys, row_of, states_of, varied_games
from tests.support import python

# isort: split
from gnak_env.jax import GnakGnak

KEY = jax.random.key(0)


class Noting:
    def __init__(self, choose=lambda masks: masks.argmax(axis=1)):
        self.choose, self.calls = choose, []

    def __call__(self, observations, masks):
        self.calls.append(observations)
        return self.choose(masks)


def last_legal(masks):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


def test_it_plays_as_the_policy_does_though_games_have_ended():
    games, champion = varied_games(USUAL, 0), agents.load_policy("champion-3")
    states = states_of(games)
    assert states.terminated.any()
    scaled = states.replace(observation=states.observation / 76)
    expected = [champion.act(game) if game.to_move else 0 for game in games]
    assert agents.jax_policy("champion-3")(KEY, scaled).tolist() == expected


def test_one_call_shows_only_the_movers_views_in_the_games_that_are_wanted():
    games, policy, wanted = varied_games(USUAL, 1), Noting(), np.arange(BATCH) % 3 > 0
    states = states_of(games)
    states = states.replace(terminated=np.ones(BATCH, bool))  # as `auto_reset` leaves it in a new game
    in_groups = jax.tree.map(lambda rows: rows.reshape(4, -1, *rows.shape[1:]), (states, wanted))
    jax.vmap(agents.jax_policy(policy))(keys(0, 4), *in_groups).block_until_ready()
    asked = [game for game, is_wanted in zip(games, wanted, strict=True) if is_wanted and game.to_move]
    np.testing.assert_array_equal(policy.calls, [[game.observe(game.to_move) for game in asked]])


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_each_member_of_a_team_plays_its_own_seats(backend, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: backend)  # which decides how the host is called
    games = varied_games(USUAL, 2)
    actions = agents.jax_policy((Noting(), Noting(last_legal)))(KEY, states_of(games))
    assert actions.tolist() == [
        game.legal_actions()[-(SEATS.index(game.to_move) // 2)] if game.to_move else 0 for game in games
    ]


def test_a_mixture_draws_the_member_that_it_draws_anywhere():
    mixture, games = agents.Mixture([Noting(), Noting(last_legal)]), [Game(2**63 + row) for row in range(BATCH)]
    actions = agents.jax_policy(mixture)(KEY, states_of(games)).tolist()
    assert actions == [*map(mixture.act, games)] and set(actions) == {0, 1}


def test_the_key_decides_the_random_choices():
    act, states = agents.jax_policy("random"), states_of([Game()] * BATCH)
    first, again, other = (act(key, states).tolist() for key in (KEY, KEY, jax.random.key(1)))
    assert first == again != other and set(first) == {0, 1}


@pytest.mark.slow
def test_whole_games_are_played_in_a_while_loop():
    greedy, random = agents.jax_policy("greedy"), agents.jax_policy("random")

    def play(carry):
        states, rewards, step = carry
        key, is_greedy = jax.random.fold_in(KEY, step), states.current_player % 2 == 0
        actions = greedy(key, states, where=is_greedy) + random(key, states, where=~is_greedy)
        states = jax.vmap(GnakGnak().step)(states, actions)
        return states, rewards + states.rewards[:, 0], step + 1

    start = batched(USUAL, "init")(keys(0)), np.zeros(BATCH, np.float32), 0
    states, rewards, _ = jax.lax.while_loop(lambda carry: ~carry[0].terminated.all(), play, start)
    winners = [GnakGnak().to_game(row_of(states, row)).winner for row in range(BATCH)]
    assert winners == ["prune" if reward > 0 else "blanc" for reward in rewards] and rewards.mean() > 0.8


ON_ONE_CORE = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import agents, jax
from gnak_env.jax import GnakGnak

states = jax.vmap(GnakGnak().init)(keys := jax.random.split(jax.random.key(0), 4096))
print(jax.lax.map(lambda key: agents.jax_policy("random")(key, states), keys[:30]).max())
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it pins a process to one core")
def test_a_large_batch_does_not_hang_on_one_core():
    assert python("-c", ON_ONE_CORE, timeout=120).stdout == "1\n"


class Remembers:
    def initial_memory(self, count): ...
    def act_with_memory(self, observations, masks, events, memory): ...


class TakesGames:
    def act(self, game): ...


@pytest.mark.parametrize("policy", [Remembers(), TakesGames(), agents.PerSeat(TakesGames), ("greedy", Remembers())])
def test_a_policy_that_needs_the_past_is_refused(policy):
    with pytest.raises(ValueError, match="cannot play inside JAX"):
        agents.jax_policy(policy)


def test_mistakes_are_named():
    states = states_of([Game()] * BATCH)
    with pytest.raises(ValueError, match="champion"):
        agents.jax_policy("champion")(KEY, states_of([Game(0, Rules(track_length=48))]))
    with pytest.raises(ValueError, match="takes a key and states"):
        agents.jax_policy("greedy")(KEY, states.observation)
    with pytest.raises(Exception, match="Noting returned the illegal action -127"):
        agents.jax_policy(Noting(lambda masks: np.full(len(masks), -127)))(KEY, states).block_until_ready()
