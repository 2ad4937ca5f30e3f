"""The Gymnasium environments."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

from agents import load_policy
from gnak_env import IllegalAction, PolicyError, Rules, TeamEnv, TeamVectorEnv

ID = "gnak_env:GnakGnak-v0"
SHORT = Rules(48, max_rounds=9)


def first_legal(observations, masks):
    return masks.argmax(axis=1)


class LastLegal:
    def act(self, game):
        return game.legal_actions()[-1]


def play_out(env, policy, seed):
    env.reset(seed=seed)
    seats = set()
    while True:
        seats.add(env.unwrapped.game.to_move)
        _, reward, terminated, truncated, info = env.step(policy.act(env.unwrapped.game))
        if terminated or truncated:
            return seats, reward, info
        assert reward == 0


def test_gymnasium_accepts_it():
    check_env(gymnasium.make(ID).unwrapped)


@pytest.mark.parametrize(("team", "seats"), [("prune", {"prune", "rose"}), ("GRIS", {"blanc", "gris"})])
def test_the_learner_plays_both_seats_and_is_rewarded_for_its_own_team(team, seats):
    greedy, random = load_policy("greedy"), load_policy("random")
    assert play_out(gymnasium.make(ID, team=team), greedy, 0)[:2] == (seats, 1)
    assert play_out(gymnasium.make(ID, team=team, opponent=greedy), random, 0)[:2] == (seats, -1)


def test_beside_a_partner_the_learner_plays_one_seat():
    greedy = load_policy("greedy")
    assert play_out(gymnasium.make(ID, team="rose", partner=greedy), greedy, 0)[:2] == ({"rose"}, 1)


def test_a_masked_action_forfeits_or_raises():
    env = TeamEnv()
    illegal = int(env.reset(seed=0)[1]["action_mask"].argmin())
    for bad in (127, 0.5):
        with pytest.raises(IllegalAction):
            env.step(bad)
    *_, reward, terminated, truncated, info = env.step(illegal)
    assert (reward, terminated, truncated, info["illegal_action"]) == (-1, True, False, True)
    assert not env.reset()[1]["illegal_action"]

    strict = TeamEnv(on_illegal="raise")
    strict.reset(seed=0)
    with pytest.raises(IllegalAction, match="illegal"):
        strict.step(illegal)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"team": "vert"}, "unknown team"), ({"opponent": "greedy"}, "load_policy"), ({"partner": 3}, "partner")],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        TeamEnv(**options)


def test_an_opponents_mistake_is_not_blamed_on_the_learner():
    env = TeamEnv(opponent=lambda observations, masks: masks.argmin(axis=1))
    with pytest.raises(PolicyError, match="illegal"):
        play_out(env, load_policy("greedy"), 0)


@pytest.mark.parametrize(
    "players",
    [
        {},
        {"opponent": load_policy("random", 3)},
        {"opponent": first_legal, "partner": LastLegal()},
        {"partner": first_legal},
    ],
    ids=["default", "seeded", "function and object", "partner"],
)
def test_the_vector_matches_single_environments_step_for_step(players):
    options = {"team": "gris", "rules": SHORT, **players}
    native = gymnasium.make_vec(ID, 3, **options)
    singles = gymnasium.make_vec(ID, 3, vectorization_mode="sync", **options)
    assert isinstance(native, TeamVectorEnv)
    assert native.metadata["autoreset_mode"] == AutoresetMode.NEXT_STEP
    np.testing.assert_equal(native.reset(seed=[5, 6, 7]), singles.reset(seed=[5, 6, 7]))
    greedy, rewards = load_policy("greedy"), []
    for step in range(450):
        running = native.action_masks().any(axis=1) & ~(rewards[-1][1] if rewards else np.zeros(3, bool))
        actions = np.zeros(3, int)
        actions[running] = greedy(native.batch.observations[running], native.action_masks()[running])
        actions[0] = native.action_masks()[0].argmin() if step == 20 else actions[0]
        outcome = native.step(actions)
        np.testing.assert_equal(outcome, singles.step(actions))
        rewards.append((outcome[1], outcome[2] | outcome[3]))
    assert sum(ended.sum() for _, ended in rewards) >= 4


def test_one_seed_gives_independent_games():
    env = TeamVectorEnv(50)
    seeds = [(env.reset(seed=seed), set(env.batch.seeds))[1] for seed in (0, 1, 0)]
    assert seeds[0] == seeds[2]
    assert len(seeds[0] | seeds[1]) == 100


def test_the_usual_wrappers_work():
    wrappers = gymnasium.wrappers
    single = wrappers.RecordEpisodeStatistics(wrappers.TimeLimit(gymnasium.make(ID), 10))
    assert play_out(single, load_policy("greedy"), 0)[2]["episode"]["l"] == 10

    vector = wrappers.vector.RecordEpisodeStatistics(gymnasium.make_vec(ID, 4, max_episode_steps=10))
    _, info = vector.reset(seed=0)
    truncations = []
    for _ in range(21):
        *_, truncated, info = vector.step(info["action_mask"].argmax(axis=1))
        truncations.append(truncated.all())
    assert np.flatnonzero(truncations).tolist() == [9, 20]
    assert info["episode"]["l"].tolist() == [10] * 4


def test_observations_share_no_memory_with_later_ones():
    env = TeamVectorEnv(2)
    first, info = env.reset(seed=0)
    kept = first.copy(), info["action_mask"].copy()
    env.step(info["action_mask"].argmax(axis=1))
    np.testing.assert_equal((first, info["action_mask"]), kept)


def test_a_reset_can_start_from_a_position():
    start = {"position": {"to_move": "prune", "pawns": {"prune": [40]}, "hands": {"prune": ["2"]}}}
    assert np.array_equal(
        TeamVectorEnv(2).reset(seed=[1, 2], options=start)[0][1], TeamEnv().reset(seed=2, options=start)[0]
    )


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("make", [TeamEnv, lambda **options: TeamVectorEnv(2, **options)])
def test_a_copy_keeps_the_game_in_progress(make, duplicate):
    def play(env):
        return [env.step(env.action_masks().argmax(axis=-1)) for _ in range(30)]

    env = make(opponent=load_policy("random"))
    env.reset(seed=0)
    play(env)
    np.testing.assert_equal(play(duplicate(env)), play(env))
