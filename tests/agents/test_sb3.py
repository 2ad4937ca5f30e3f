"""Stable-Baselines3, on our environments."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor, VecNormalize

from agents import load_policy
from agents.sb3 import TeamVecEnv
from gnak_env import SEATS, IllegalAction, Rules, TeamEnv
from gnak_env.render import render_rgb
from tests.gnak_env.test_starts import BLANC_WINS, BOARD_ALONE

ID = "gnak_env:GnakGnak-v0"
STRICT = {"on_illegal": "raise", "rules": Rules(max_rounds=2)}


def test_sb3_accepts_the_single_environment():
    check_env(gymnasium.make(ID))


@pytest.mark.parametrize(
    "make",
    [
        lambda: gymnasium.make(ID, **STRICT),
        lambda: make_vec_env(ID, 2, env_kwargs=STRICT, vec_env_cls=SubprocVecEnv),
        lambda: VecMonitor(TeamVecEnv(4, **STRICT)),
    ],
    ids=["single", "subprocesses", "native"],
)
def test_a_stock_maskable_ppo_trains_and_is_evaluated_with_no_illegal_action(make):
    model = MaskablePPO("MlpPolicy", make(), n_steps=128, batch_size=128, n_epochs=1, seed=0)
    callback = MaskableEvalCallback(VecMonitor(TeamVecEnv(2, **STRICT)), n_eval_episodes=2, eval_freq=100, verbose=0)
    model.learn(128, callback)
    assert model.ep_info_buffer
    assert callback.last_mean_reward == 0
    assert min(evaluate_policy(model, model.get_env(), 2, return_episode_rewards=True)[1]) > 20
    model.get_env().close()


@pytest.mark.parametrize("opponent", [None, load_policy("greedy")])
def test_it_matches_single_environments_and_restarts_in_the_same_step(opponent):
    options, greedy = {"team": "blanc", "opponent": opponent, "rules": Rules(48, max_rounds=4)}, load_policy("greedy")
    vector, singles, ends = TeamVecEnv(4, seed=1, **options), [TeamEnv(**options) for _ in range(4)], set()
    observations = vector.reset()
    expected = [single.reset(seed=int(seed))[0] for single, seed in zip(singles, vector.batch.seeds, strict=True)]
    for _ in range(500):
        assert np.array_equal(observations, expected)
        actions = greedy(observations, get_action_masks(vector))
        observations, rewards, dones, infos = vector.step(actions)
        for index, single in enumerate(singles):
            expected[index], reward, terminated, truncated, _ = single.step(actions[index])
            assert (rewards[index], dones[index]) == (reward, terminated or truncated)
            if dones[index]:
                assert np.array_equal(infos[index]["terminal_observation"], expected[index])
                assert infos[index]["TimeLimit.truncated"] is truncated
                expected[index] = single.reset()[0]
                ends.add(truncated)
            else:
                assert infos[index] == {}
    assert ends == {True, False}


def test_seed_returns_each_games_own_seed():
    env = TeamVecEnv(3)
    seeds = env.seed(5)
    assert np.array_equal(env.reset(), [TeamEnv().reset(seed=seed)[0] for seed in seeds])
    assert seeds == env.batch.seeds.tolist()


def test_attributes_and_methods_are_those_of_each_game():
    env = VecMonitor(TeamVecEnv(3, seed=0))
    env.reset()
    masks = get_action_masks(env)
    assert np.array_equal([method() for method in env.get_attr("action_masks")], masks)
    assert np.array_equal(env.env_method("action_masks", indices=[2, 0]), masks[[2, 0]])
    assert np.array_equal([game.action_mask() for game in env.get_attr("game")], masks)
    env.set_attr("note", 1)
    assert env.get_attr("note", 2) == [1]
    assert [env.has_attr(name) for name in ("action_masks", "rules", "step_wait", "other")] == [
        True,
        True,
        False,
        False,
    ]


def test_it_renders_its_games_side_by_side():
    env = VecMonitor(TeamVecEnv(2, seed=0, render_mode="rgb_array"))
    env.reset()
    assert np.array_equal(env.render(), np.vstack([render_rgb(game) for game in env.get_attr("game")]))
    assert env.unwrapped.metadata["render_fps"] == TeamEnv.metadata["render_fps"]
    with pytest.raises(ValueError, match="rgb_array"):
        TeamVecEnv(1).get_images()


def test_options_are_checked_when_they_are_set_and_serve_one_reset():
    start = {"position": {"to_move": "prune", "pawns": {"prune": [40]}, "hands": {"prune": ["2"]}}}
    env = TeamVecEnv(2, seed=0)
    env.set_options([{}, start])
    for bad, cause in (([start], "one for each game"), ({"position": {"to_move": "vert"}}, "vert")):
        with pytest.raises(ValueError, match=cause):
            env.set_options(bad)
    at_start = TeamEnv().reset(seed=env.seed(0)[1], options=start)[0]
    assert [np.array_equal(env.reset()[1], at_start) for _ in range(2)] == [True, False]


def test_what_a_wrapper_writes_in_an_info_does_not_come_back():
    env = TeamVecEnv(2, seed=0)
    env.reset()
    first = env.step(env.batch.random_actions())[3]
    first[0]["note"] = 1
    assert env.step(env.batch.random_actions())[3] == [{}, {}]
    assert first == [{"note": 1}, {}]


def test_an_illegal_action_names_its_game_and_moves_none():
    env = TeamVecEnv(3, seed=0)
    before, actions = env.reset(), env.batch.random_actions()
    actions[2] = 126
    with pytest.raises(IllegalAction, match="game 2"):
        env.step(actions)
    assert np.array_equal(env.batch.observations, before)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_keeps_the_games_in_progress(duplicate):
    def play(env):
        return [env.step(env.batch.random_actions())[0] for _ in range(30)]

    env = TeamVecEnv(3)
    env.reset()
    play(env)
    assert np.array_equal(play(duplicate(env)), play(env))


def test_vec_normalize_keeps_its_fractions():
    env = VecNormalize(TeamVecEnv(8, seed=0, rules=Rules(max_rounds=1)))
    env.reset()
    for _ in range(60):
        observations, _, dones, infos = env.step(env.batch.random_actions())
        assert all(infos[index]["terminal_observation"].dtype == np.float32 for index in np.flatnonzero(dones))
    assert env.observation_space.dtype == np.float32
    assert (observations % 1).any()


@pytest.mark.parametrize(
    ("make", "change"),
    [
        (lambda: TeamVecEnv(2, seed=0), lambda env, policy: env.set_attr("opponent", policy)),
        (lambda: VecMonitor(TeamVecEnv(2, seed=0)), lambda env, policy: env.env_method("set_players", policy)),
        (lambda: make_vec_env(ID, 2), lambda env, policy: env.env_method("set_players", policy)),
    ],
)
def test_the_opponent_can_be_changed_through_the_librarys_calls(make, change):
    env, asked = make(), []
    env.reset()
    change(env, lambda observations, masks: asked.append(1) or masks.argmax(axis=1))
    for _ in range(5):
        env.step(get_action_masks(env).argmax(axis=1))
    assert asked


def test_an_option_that_cannot_change_is_refused():
    with pytest.raises(ValueError, match="rules is fixed"):
        TeamVecEnv(1).set_attr("rules", Rules(64))


def with_a_dummy(count, **options):
    """Ours, and Stable-Baselines3's own vector of the same games."""
    env, dummy = TeamVecEnv(count, **options), DummyVecEnv([lambda: TeamEnv(**options)] * count)
    dummy._seeds = list(env.seed(0))
    assert np.array_equal(env.reset(), dummy.reset())
    return env, dummy


@pytest.mark.filterwarnings("ignore:An illegal action")
@pytest.mark.parametrize("is_full", [False, True])
def test_the_infos_and_the_reset_infos_are_those_of_a_dummy_vec_env(is_full):
    more = {"events": True, "opponent": [load_policy("greedy"), load_policy("random")]} if is_full else {}
    env, dummy = with_a_dummy(3, rules=Rules(max_rounds=1), on_illegal="forfeit", **more)
    ends = 0
    for step in range(80):
        np.testing.assert_equal(env.reset_infos, dummy.reset_infos)
        assert env.get_attr("seat") == [SEATS.index(game.to_move) for game in dummy.get_attr("game")]
        actions = get_action_masks(dummy).argmax(axis=1)
        actions[1] = 126 if step == 5 else actions[1]
        (*outcome, infos), (*expected, their_infos) = env.step(actions), dummy.step(actions)
        np.testing.assert_equal(outcome, expected)
        for done, info, theirs in zip(outcome[2], infos, their_infos, strict=True):
            ends += info.pop("is_success", None) is not None
            np.testing.assert_equal(info, theirs if done or is_full else {})
    assert ends >= 6


def test_every_info_says_which_of_a_list_its_game_has_drawn():
    env, dummy = with_a_dummy(6, opponent=[load_policy("greedy"), load_policy("random")])
    actions = get_action_masks(env).argmax(axis=1)
    assert env.step(actions)[3] == [{"opponent": info["opponent"]} for info in dummy.step(actions)[3]]


def test_some_games_can_be_given_attributes_and_players_as_in_a_dummy_vec_env():
    greedy, heuristic, random = map(load_policy, ("greedy", "heuristic", "random"))
    env, dummy = with_a_dummy(3, opponent=greedy, rules=Rules(max_rounds=1))
    for each in (env, dummy):
        each.set_attr("note", 1)
        each.set_attr("note", 2, [0, -1])
        each.set_attr("opponent", heuristic, 1)
        assert each.env_method("set_players", random, indices=[2]) == [None]
    for name in (
        "note",
        "opponent",
        "partner",
        "rules",
        "render_mode",
        "observation_space",
        "action_space",
        "metadata",
    ):
        assert env.get_attr(name) == dummy.get_attr(name)
    assert env.get_attr("note", np.int8(1)) == [1]
    for _ in range(60):
        actions = get_action_masks(dummy).argmax(axis=1)
        np.testing.assert_equal(env.step(actions)[:3], dummy.step(actions)[:3])


def test_starts_tallies_and_states_are_those_of_single_environments():
    first, second = ([{**BOARD_ALONE, "pawns": {"prune": [square], "gris": [50]}}, BLANC_WINS] for square in (10, 20))
    options = {"rules": Rules(max_rounds=1), "starts": first, "tally": True, "state": True}
    ours, theirs = TeamVecEnv(3, **options), DummyVecEnv([lambda: TeamEnv(**options)] * 3)
    theirs._seeds = list(ours.seed(0))
    np.testing.assert_array_equal(ours.reset(), theirs.reset())
    ended = 0
    for each in (ours, theirs):
        each.set_attr("starts", second)
    for _ in range(80):
        actions = ours.action_masks().argmax(axis=1)
        (*arrays, infos), (*expected, expected_infos) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(arrays, expected)
        for info, own in zip([*infos, *ours.reset_infos], [*expected_infos, *theirs.reset_infos], strict=True):
            np.testing.assert_equal({key: info[key] for key in own}, own)
        ended += arrays[2].sum()
    assert ended > 3
    with pytest.raises(ValueError, match="share their starts"):
        ours.set_attr("starts", first, indices=[0])
