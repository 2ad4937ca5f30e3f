"""The Gymnasium environments."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

from agents import load_policy
from gnak_env import Game, GameBatch, IllegalAction, PolicyError, Rules, TeamEnv, TeamVectorEnv
from gnak_env.play.runner import ask_one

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


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_each_autoreset_mode_matches_gymnasiums_own(mode):
    options = {"rules": Rules(max_rounds=1), "max_episode_steps": 33}
    native = gymnasium.make_vec(ID, 4, autoreset_mode=mode.value, **options)
    singles = gymnasium.make_vec(ID, 4, "sync", {"autoreset_mode": mode}, **options)
    assert native.autoreset_mode == native.metadata["autoreset_mode"] == mode
    for seeds in ([1, 2, 3, 4], [None, 9, None, 2**64 - 1]):
        np.testing.assert_equal(native.reset(seed=seeds), singles.reset(seed=seeds))
    ends = 0
    for step in range(120):
        actions = native.action_masks().argmax(axis=1)
        actions[0] = 126 if step == 5 else actions[0]
        outcome, expected = native.step(actions), singles.step(actions)
        np.testing.assert_equal(*(list(each[4].pop("final_obs", ())) for each in (outcome, expected)))
        np.testing.assert_equal(outcome, expected)
        ended = outcome[2] | outcome[3]
        ends += ended.sum()
        if mode == AutoresetMode.DISABLED and ended.any():
            with pytest.raises(gymnasium.error.ResetNeeded, match="reset_mask"):
                native.step(actions)
            np.testing.assert_equal(*(env.reset(options={"reset_mask": ended}) for env in (native, singles)))
    assert ends >= 12


def with_gymnasiums_own(**options):
    pair = gymnasium.make_vec(ID, 3, **options), gymnasium.make_vec(ID, 3, "sync", **options)
    for env in pair:
        env.reset(seed=[5, 6, 7])
    return pair


def test_a_partial_reset_tells_of_its_own_games_alone_as_gymnasiums_does():
    pair = with_gymnasiums_own(events=True, opponent=[first_legal, LastLegal()])
    for seeds, mask in ((None, [True, False, False]), ([1, 2, None], [False, True, True])):
        np.testing.assert_equal(*(env.reset(seed=seeds, options={"reset_mask": np.array(mask)}) for env in pair))
        actions = pair[0].action_masks().argmax(axis=1)
        np.testing.assert_equal(*(env.step(actions) for env in pair))


def test_call_get_attr_and_set_attr_reach_each_game_as_in_gymnasiums_own():
    native, singles = pair = with_gymnasiums_own(render_mode="ansi", rules=Rules(max_rounds=1))
    for env in pair:
        env.set_attr("note", [1, 2, 3])
        env.set_attr("other", "same")
        assert env.call("set_players", first_legal) == (None,) * 3
        env.set_attr("opponent", [first_legal, LastLegal(), load_policy("greedy")])
        with pytest.raises(ValueError, match="3"):
            env.set_attr("note", [1])
        with pytest.raises(AttributeError):
            env.call("unknown")
    for name in ("note", "other", "rules", "partner", "action_masks", "render", "np_random_seed", "observation_space"):
        np.testing.assert_equal(native.get_attr(name), singles.get_attr(name))
    assert [*map(str, native.call("game"))] == [*map(str, singles.call("game"))]
    for _ in range(70):
        actions = np.argmax(native.call("action_masks"), axis=1)
        np.testing.assert_equal(native.step(actions), singles.step(actions))


def test_players_that_one_batch_cannot_mix_are_refused_and_nothing_changes():
    env, last = TeamVectorEnv(2, opponent=first_legal), LastLegal()
    for opponents in ([last, None], [last, [last, first_legal]]):
        with pytest.raises(ValueError, match="different players"):
            env.set_attr("opponent", opponents)
        assert env.get_attr("opponent") == (first_legal, first_legal)
    env.set_attr("opponent", [last, first_legal])
    with pytest.raises(ValueError, match="get_attr"):
        _ = env.opponent
    env.set_players(last)
    assert env.opponent is last


def test_a_reset_mask_leaves_the_other_games_alone():
    env, fresh = TeamVectorEnv(3), TeamVectorEnv(3)
    env.reset(seed=0)
    fresh.reset(seed=1)
    kept = env.step(env.batch.random_actions())[0]
    observations, _ = env.reset(seed=1, options={"reset_mask": np.array([False, True, False])})
    assert np.array_equal(observations, [kept[0], fresh.batch.observations[1], kept[2]])
    assert env.batch.seeds[1] == fresh.batch.seeds[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"options": {"reset_mask": np.array([0, 1])}}, "reset_mask"),
        ({"options": {"position": {"to_move": "vert"}}}, "vert"),
        ({"seed": [1]}, "one for each game"),
        ({"seed": [1, -1]}, "seed must be"),
        ({"seed": 0.5}, "seed must be"),
    ],
)
def test_a_bad_reset_is_named_and_changes_nothing(arguments, cause):
    env = TeamVectorEnv(2)
    before = env.batch.states.tobytes()
    with pytest.raises(ValueError, match=cause):
        env.reset(**arguments)
    assert env.batch.states.tobytes() == before


def test_an_unknown_autoreset_mode_is_named():
    with pytest.raises(ValueError, match="choose from NextStep, SameStep, Disabled"):
        TeamVectorEnv(2, autoreset_mode="never")


def test_each_game_of_the_vector_is_drawn_with_its_own_last_move():
    start = {"position": {"to_move": "prune", "pawns": {"prune": [40]}, "hands": {"prune": ["2", "5", "9"]}}}
    vector, single = TeamVectorEnv(2, render_mode="rgb_array"), TeamEnv(render_mode="rgb_array")
    for env in (vector, single):
        env.reset(seed=0, options=start)
        env.render()
    first, *_, last = single.game.legal_actions()
    vector.step([first, last])
    single.step(first)
    assert np.array_equal(vector.render()[0], single.render())


def test_a_policy_asked_about_one_game_cannot_change_it():
    def scribbler(observations, masks):
        actions = masks.argmax(axis=1)
        observations[:], masks[:] = 0, False
        return actions

    game, twin = Game(), Game()
    assert ask_one(scribbler, game) == game.legal_actions()[0]
    assert np.array_equal(game.observe(game.to_move), twin.observe(twin.to_move))
    assert np.array_equal(game.action_mask(), twin.action_mask())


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


@pytest.mark.parametrize("make", [TeamEnv, lambda **options: TeamVectorEnv(2, **options)])
def test_float_observations_are_the_same_numbers_and_masks_can_be_sampled(make):
    small, wide = make(dtype="int8"), make()
    outcomes = [each.reset(seed=0) for each in (small, wide)]
    for _ in range(30):
        assert outcomes[1][0].dtype == wide.observation_space.dtype == np.float32
        assert outcomes[0][0].dtype == small.observation_space.dtype == np.int8
        assert np.array_equal(outcomes[0][0], outcomes[1][0])
        action = wide.action_space.sample(wide.action_masks())
        outcomes = [each.step(action) for each in (small, wide)]
        assert not np.any(outcomes[1][4]["illegal_action"])
    with pytest.raises(ValueError, match="int8, float32"):
        make(dtype="float16")


@pytest.mark.parametrize("make", [TeamEnv, lambda **options: TeamVectorEnv(2, **options)])
def test_the_other_seats_get_int8_while_the_learner_gets_floats(make):
    def first_move(observations, masks):
        given.add(observations.dtype.name)
        return masks.argmax(axis=1)

    given = set()
    env = make(opponent=first_move, partner=first_move, state=True)
    env.reset(seed=0)
    for _ in range(3):
        observation, *_, info = env.step(env.action_masks().argmax(axis=-1))
    assert (given, observation.dtype, info["state"].dtype) == ({"int8"}, np.float32, np.float32)


def test_float_observations_rescale_without_rounding():
    env = gymnasium.wrappers.RescaleObservation(gymnasium.make(ID), np.float32(0), np.float32(1))
    check_env(TeamEnv(dtype=np.int8), skip_render_check=True)
    observation, _ = env.reset(seed=0)
    assert observation == pytest.approx(TeamEnv().reset(seed=0)[0] / TeamEnv().observation_space.high)


@pytest.mark.parametrize("make", [TeamEnv, lambda: TeamVectorEnv(1, autoreset_mode="SameStep")])
def test_a_learner_that_ignores_the_mask_is_warned_once(make):
    env = make()
    with pytest.warns(UserWarning, match="MaskablePPO") as caught:
        for _ in range(5):
            env.reset()
            env.step(env.action_masks().argmin(axis=-1))
    assert len(caught) == 1


class Counting:
    is_stateless = True  # so that it plays itself, and no copy

    def __init__(self):
        self.calls = 0

    def __call__(self, observations, masks):
        self.calls += 1
        return masks.argmax(axis=1)


@pytest.mark.parametrize("make", [TeamEnv, lambda: TeamVectorEnv(2)])
def test_the_opponent_can_be_changed_in_the_game_under_way(make):
    env, first, second = make(), Counting(), Counting()
    env.reset(seed=0)
    for change in (
        lambda: env.set_players(first),
        lambda: setattr(env, "opponent", second),
        lambda: env.set_players(None),
    ):
        change()
        before = first.calls, second.calls
        for _ in range(8):
            env.step(env.action_masks().argmax(axis=-1))
        assert (first.calls > before[0], second.calls > before[1]) == (env.opponent is first, env.opponent is second)
    with pytest.raises(ValueError, match="not added or removed"):
        env.set_players(first, partner=second)


def test_each_game_draws_its_players_from_a_list_by_its_seed():
    partners, opponents = [Counting() for _ in range(3)], [Counting() for _ in range(2)]
    single, vector = (
        TeamEnv(opponent=opponents, partner=partners),
        TeamVectorEnv(60, opponent=opponents, partner=partners),
    )
    observations, infos = vector.reset(seed=list(range(60)))
    assert len(set(zip(infos["opponent"], infos["partner"], strict=True))) == 6
    for seed in range(8):
        before = [each.calls for each in (*partners, *opponents)]
        observation, info = single.reset(seed=seed)
        assert np.array_equal(observation, observations[seed])
        assert (info["opponent"], info["partner"]) == (infos["opponent"][seed], infos["partner"][seed])
        for _ in range(4):
            single.step(single.game.legal_actions()[0])
        asked = np.flatnonzero(np.subtract([each.calls for each in (*partners, *opponents)], before))
        assert asked.tolist() == [info["partner"], 3 + info["opponent"]]
    assert observation.shape == TeamEnv().observation_space.shape
    with pytest.raises(ValueError, match="at least one"):
        TeamEnv(partner=[])


@pytest.mark.parametrize(
    "make", [lambda: GameBatch(3, history=True), lambda: TeamVectorEnv(3, opponent=load_policy("greedy"))]
)
def test_a_copy_from_read_only_buffers_plays_on(make):
    original, buffers = make(), []
    original.reset()
    data = pickle.dumps(original, protocol=5, buffer_callback=buffers.append)
    twin = pickle.loads(data, buffers=[bytes(buffer.raw()) for buffer in buffers])
    for _ in range(20):
        actions = getattr(original, "batch", original).masks.argmax(axis=1)
        np.testing.assert_equal(twin.step(actions), original.step(actions))
        np.testing.assert_equal(*(each.reset() for each in (twin, original)))
