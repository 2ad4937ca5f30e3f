"""`MultiAgentGnakGnak`. The tests with JaxMARL itself run in its own virtualenv: `make test-jaxmarl`."""

import random

import numpy as np
import pytest

from gnak_env import NUM_ACTIONS, SEATS, Game, Rules
from tests.gnak_env.jax.support import ODD, jax, keys

# isort: split
from gnak_env.jax import MultiAgentGnakGnak

ENV, KEY = MultiAgentGnakGnak(ODD, world_state=True), jax.random.key(0)


def acting(game, action):
    return {agent: action if seat == game.to_move else ENV.noop for agent, seat in zip(ENV.agents, SEATS, strict=True)}


def test_games_follow_one_another_as_the_numpy_engine_plays_them():
    (observations, state), generator, endings = ENV.reset(KEY), random.Random(0), set()
    for key in keys(1, 12):
        game = Game(ENV.pgx_env.to_game(state).seed, ODD)
        while game.to_move:
            observations, available = jax.device_get((observations, ENV.get_avail_actions(state)))
            for number, (agent, seat) in enumerate(zip(ENV.agents, SEATS, strict=True)):
                assert observations[agent].tolist() == game.observe(seat).tolist()
                assert observations["world_state"][number].tolist() == game.full_state(seat).tolist()
                expected = game.legal_actions() if seat == game.to_move else [NUM_ACTIONS]
                assert np.flatnonzero(available[agent]).tolist() == expected
            action = generator.choice(game.legal_actions())
            observations, state, *outcome = ENV.step(key, state, acting(game, action))
            (rewards, dones, infos), _ = jax.device_get(outcome), game.step(action)
            assert dones == dict.fromkeys([*ENV.agents, "__all__"], game.phase == "over")
            assert rewards == {agent: bool(game.winner) and (-1, 1)[game.winner in agent] for agent in ENV.agents}
            assert infos["truncated"].tolist() == [game.phase == "over" and not game.winner] * 4
            assert not infos["illegal_action"].any()
        endings.add(game.winner)
    assert endings == {"prune", "blanc", None}
    assert observations["world_state"].shape == (4, ENV.world_state_size())


def test_only_the_seat_to_move_counts_and_it_cannot_pass():
    state = ENV.reset(KEY)[1]
    mover = ENV.agents[state.current_player]
    assert not ENV.step(KEY, state, {agent: 0 if agent == mover else 99 for agent in ENV.agents})[3]["__all__"]

    _, _, rewards, dones, infos = ENV.step(KEY, state, dict.fromkeys(ENV.agents, ENV.noop))
    (losers,) = (team for team in ENV.agent_classes.values() if mover in team)
    assert dones["__all__"] and rewards == {agent: -1 if agent in losers else 1 for agent in ENV.agents}
    assert infos["illegal_action"].tolist() == [agent == mover for agent in ENV.agents]
    with pytest.raises(ValueError, match="prune_1, blanc_1 had none"):
        ENV.step(KEY, state, {"prune_0": 0, "blanc_0": 0})


def test_the_spaces_hold_what_they_describe():
    observations, actions = ENV.observation_space("blanc_1"), ENV.action_space("blanc_1")
    observation = np.asarray(ENV.reset(KEY)[0]["blanc_1"])
    assert (observations.shape, observations.dtype, actions.n) == (observation.shape, observation.dtype, 128)
    assert observations.contains(observation) and not observations.contains(observation + 5)
    assert actions.contains(ENV.noop) and not actions.contains(ENV.noop + 1)
    assert set(jax.vmap(actions.sample)(keys(0, 2000)).tolist()) == set(range(128))


@pytest.mark.slow
def test_an_ended_game_stays_or_gives_way_to_the_state_that_is_given():
    start, passing = ENV.pgx_env.from_game(Game(3, ODD)), dict.fromkeys(ENV.agents, ENV.noop)
    ended = ENV.step_env(KEY, ENV.reset(KEY)[1], passing)[1]
    assert [np.flatnonzero(row).tolist() for row in ENV.get_legal_moves(ended).values()] == [[ENV.noop]] * 4
    _, state, rewards, dones, infos = ENV.step(KEY, ended, passing, start)
    assert dones["__all__"] and not any(rewards.values()) and not infos["illegal_action"].any()
    assert ENV.pgx_env.to_game(state).to_position() == Game(3, ODD).to_position()


@pytest.fixture
def baselines():
    return pytest.importorskip("jaxmarl.wrappers.baselines")


def choose_randomly(key, available):
    return {
        agent: jax.random.categorical(key, jax.numpy.where(mask, 0.0, -np.inf)) for agent, mask in available.items()
    }


def test_it_has_all_that_jaxmarls_base_class_has(baselines):
    assert [name for name in dir(baselines.MultiAgentEnv(4).__class__) if not hasattr(ENV, name)] == []
    assert [name for name in vars(baselines.MultiAgentEnv(4)) if not hasattr(ENV, name)] == []

    state, passing = ENV.reset(KEY)[1], dict.fromkeys(ENV.agents, ENV.noop)
    ours, theirs = ENV.step(KEY, state, passing), baselines.MultiAgentEnv.step(ENV, KEY, state, passing)
    jax.tree.map(np.testing.assert_array_equal, ours, theirs)


def test_jaxmarls_log_wrapper_counts_returns(baselines):
    env = baselines.LogWrapper(MultiAgentGnakGnak(Rules(48, pawns=1)))

    def advance(states, key):
        actions = choose_randomly(key, jax.vmap(env.get_legal_moves)(states.env_state))
        _, states, _, _, infos = jax.vmap(env.step)(jax.random.split(key, 8), states, actions)
        return states, infos

    infos = jax.lax.scan(advance, jax.vmap(env.reset)(keys(0, 8))[1], keys(1, 600))[1]
    assert {rows.shape for rows in infos.values()} == {(600, 8, 4)}  # the baselines reshape each to a row an actor
    returns = infos["returned_episode_returns"][infos["returned_episode"][..., 0]]
    assert set(map(tuple, returns.tolist())) == {(1, -1, 1, -1), (-1, 1, -1, 1)}
    assert not infos["illegal_action"].any()


def test_jaxmarls_rollout_manager_plays_it(baselines):
    env = MultiAgentGnakGnak(Rules(48, pawns=1))
    manager = baselines.CTRolloutManager(env, 8, training_agents=env.agent_classes["prune"])
    manager.get_valid_actions = jax.vmap(env.get_avail_actions)

    def advance(states, key):
        actions = choose_randomly(key, manager.get_valid_actions(states))
        _, states, rewards, _, infos = manager.batch_step(key, states, actions)
        return states, (rewards["__all__"], infos["illegal_action"])

    observations, states = manager.batch_reset(KEY)
    assert (observations["prune_0"].shape, manager.max_action_space) == ((8, manager.obs_size), 128)
    rewards, illegal = jax.lax.scan(advance, states, keys(1, 600))[1]
    assert set(rewards.ravel().tolist()) == {-2, 0, 2} and not illegal.any()
