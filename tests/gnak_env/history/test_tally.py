"""What a step reports on request, held against what `Game.preview` tells."""

import numpy as np
import pytest
from hypothesis import given, settings

from gnak_env import SEATS, Game, GameBatch, Rules, Tally, TeamEnv, TeamVectorEnv, env, parallel_env
from tests.support import any_rules, seeds

SHORT = Rules(48, max_rounds=6)


def first_legal(observations, masks):
    return masks.argmax(axis=1)


def tally_of(game, action):
    """From the action's preview, which looks at the board in its own way."""
    counts, move = {name: np.zeros(4, int) for name in Tally._fields}, game.preview(action)
    seat = SEATS.index(move.seat)
    for victim, _ in move.eaten:
        counts["lost"][SEATS.index(victim)] += 1
        counts["ate"][seat] += (SEATS.index(victim) - seat) % 2
    counts["entered"][seat], counts["discarded"][seat] = move.kind == "enter", move.kind == "discard"
    counts["got_home"][seat] = "home" in str(move.target) and "home" not in str(move.source)
    counts["lapped"][seat] = move.extra_lap
    return np.array([*counts.values()])


def in_info(info):
    return np.array([info[name] for name in Tally._fields])


def in_store(game):
    return np.array([places.count("store") for places in game.to_position()["pawns"].values()])


@settings(max_examples=4, deadline=None, derandomize=True)
@given(seeds, any_rules)
def test_a_batch_reports_what_each_move_did_also_when_it_ends_the_game(seed, rules):
    batch, plain = GameBatch(2, seed, rules, tally=True), GameBatch(2, seed, rules)
    for _ in range(300):
        actions = batch.random_actions()
        expected = [tally_of(batch.game(index), action) for index, action in enumerate(actions)]
        np.testing.assert_equal(batch.step(actions), plain.step(actions))
        np.testing.assert_array_equal(np.stack(batch.tally, axis=1), expected)


def test_each_kind_counts_for_the_right_seat():
    home = ["home1", "home2", "home3", "home4"]
    cases = [
        (
            {"rose": [1], "blanc": [3], "gris": [5], "prune": [6]},
            "7",
            "by 7",
            {"ate": [0, 0, 2, 0], "lost": [1, 1, 0, 1]},
        ),
        ({"rose": home, "prune": [67]}, "2", "home1", {"got_home": [0, 0, 1, 0]}),
        ({"rose": [31]}, "9", "extra lap", {"lapped": [0, 0, 1, 0]}),
        ({"gris": [36]}, "K", "enter", {"entered": [0, 0, 1, 0], "ate": [0, 0, 1, 0], "lost": [0, 0, 0, 1]}),
        ({}, "9", "discard", {"discarded": [0, 0, 1, 0]}),
    ]
    for pawns, card, words, expected in cases:
        batch = GameBatch(2, starts=[{"to_move": "rose", "pawns": pawns, "hands": {"rose": [card]}}], tally=True)
        game = batch.game(1)
        batch.step([next(action for action in game.legal_actions() if words in game.describe(action))], games=[1])
        assert {name: each[1].tolist() for name, each in batch.tally._asdict().items() if each.any()} == expected


def test_those_who_do_not_ask_get_nothing():
    with pytest.raises(ValueError, match="tally=True"):
        _ = GameBatch(1).tally
    for table in (TeamEnv(), TeamVectorEnv(2)):
        assert not {*Tally._fields, "state", "start"} & {*table.reset(seed=0)[1]}


@pytest.mark.parametrize("players", [{}, {"opponent": first_legal, "partner": first_legal}])
def test_a_learners_step_counts_the_replies_and_gives_the_critics_state(players):
    vector = TeamVectorEnv(2, "gris", rules=SHORT, tally=True, state=True, dtype="float32", **players)
    (observations, infos), total = vector.reset(seed=0), 0
    ended = np.zeros(2, bool)
    while not ended.any():
        before = vector.get_attr("game")
        observations, _, terminated, truncated, infos = vector.step(infos["action_mask"].argmax(axis=1))
        ended, total = terminated | truncated, total + infos["lost"].sum(axis=0)
        for index, game in enumerate(vector.get_attr("game")):
            change = in_store(game) - in_store(before[index]) - infos["lost"][index] + infos["entered"][index]
            assert change[:2].tolist() == (-change[2:]).tolist()  # a seat may enter its partner's pawn
            np.testing.assert_array_equal(infos["state"][index], game.full_state(SEATS[infos["seat"][index]]))
            assert infos["state"][index] in vector.single_state_space
        np.testing.assert_array_equal(infos["state"][:, : observations.shape[1]], observations)
    assert total[::2].any()
    assert total[1::2].any()


def test_a_forfeit_does_nothing():
    start = {"to_move": "prune", "hands": {"prune": ["K", "A"]}}
    for table, enter, illegal in [(TeamEnv, 65, 0), (lambda **options: TeamVectorEnv(1, **options), [65], [0])]:
        table = table(starts=[start], tally=True)
        table.reset(seed=0)
        assert in_info(table.step(enter)[4]).sum() == 1
        with pytest.warns(UserWarning, match="forfeited"):
            assert not in_info(table.step(illegal)[4]).any()


def test_an_agent_is_told_of_each_move_once_in_turns_and_in_parallel():
    table, parallel, game = env(rules=SHORT, tally=True), parallel_env(rules=SHORT, tally=True), Game(0, SHORT)
    table.reset(seed=0)
    parallel.reset(seed=0)
    told, total = dict.fromkeys(table.agents, 0), 0
    for agent in table.agent_iter():
        told[agent] = told[agent] + in_info(table.last()[4])
        table.step(action := game.legal_actions()[-1] if game.to_move else None)
        if action is not None:
            total = total + (expected := tally_of(game, action))
            game.step(action)
            np.testing.assert_array_equal([*map(in_info, parallel.step({agent: action})[4].values())], [expected] * 4)
    np.testing.assert_array_equal([*told.values()], [total] * 4)
    assert total[0].any()
