"""An action rates as the best whole turn that it begins."""

import numpy as np
import pytest

from agents import AfterstatePolicy, Search, load_policy, play_match
from gnak_env import GameBatch, Rules, afterstates, move_results
from tests.support import DATA, action_of, field, position, running_games

SCORING = ["greedy", "heuristic", "champion", "search", "search-2"]
HOME = ["home4", "home3", "home2"]


@pytest.fixture(scope="module")
def views():
    return np.array([game.observe(game.to_move) for seed in (1, 2) for game in running_games(seed, every=6)])


@pytest.mark.parametrize("name", SCORING)
def test_a_winning_move_rates_above_every_other(name):
    pawns = {"blanc": [*HOME, 7], "gris": [*HOME, "home1"], "rose": [29, 44]}
    game = position(pawns, {"blanc": ["2", "8"], "rose": ["A", "3"]}, "blanc")
    ratings = load_policy(name).rate(game)
    win, other = ratings[action_of(game, "8:")], ratings[action_of(game, "2:")]
    assert win > other > -np.inf
    assert name in ("greedy", "heuristic") or win == 1 > other > 0


@pytest.mark.parametrize("name", SCORING)
def test_the_best_7_rates_the_same_in_either_order(name):
    pawns = {"blanc": ["home3", "entrant"], "rose": [6, 2], "gris": ["home3", "home1"]}
    game = position(pawns, {"blanc": ["7"], "rose": ["3"]}, "blanc")
    ratings = load_policy(name).rate(game)
    assert ratings[action_of(game, "home3 forward by 1")] == ratings[action_of(game, "by 6")] == max(ratings.values())


def ends_by_action(observation):
    moves = move_results(observation[None])
    return {
        action: set(map(bytes, afterstates(result[None]).observations))
        if field(result, "steps_left")
        else {bytes(result)}
        for action, result in zip(moves.actions, moves.observations, strict=True)
    }


@pytest.mark.parametrize("name", ["greedy", "heuristic", "champion", "search:4"])
def test_an_action_rates_as_the_best_whole_turn_that_it_begins(name, views):
    """So one value for each afterstate explains all the ratings: the lowest of an action that reaches it."""
    compared = 0
    for observation, ratings in zip(views, load_policy(name).rate_batch(views), strict=True):
        ends = ends_by_action(observation)
        assert list(ends) == np.flatnonzero(np.isfinite(ratings)).tolist()
        values = {end: min(ratings[a] for a in ends if end in ends[a]) for end in set().union(*ends.values())}
        assert [max(values[end] for end in ends[action]) for action in ends] == ratings[list(ends)].tolist()
        compared += sum(map(len, ends.values())) > len(values)
    assert compared > 10


def test_a_networks_rating_is_its_chance_of_winning_after_the_best_turn(views):
    champion = load_policy("champion")
    for observation, ratings in zip(views[::3], champion.rate_batch(views[::3]), strict=True):
        for action, ends in ends_by_action(observation).items():
            rows = np.array([np.frombuffer(end, np.int8) for end in ends])
            is_won = any(field(row, "phase") == 4 for row in rows)
            assert ratings[action] == pytest.approx(1 if is_won else champion.value(rows).max(), abs=1e-5)
    with pytest.raises(ValueError, match="not an afterstate"):
        champion.value(np.full((1, 233), 99))


def test_a_teachers_value_plays_and_searches_as_the_teacher_does(views):
    champion, masks, seeds = load_policy("champion"), np.ones((len(views), 127), bool), np.arange(len(views))
    student = AfterstatePolicy(champion.value)
    assert np.mean(student(views, masks) == champion(views, masks)) > 0.99
    searches = Search(student, 4), load_policy("search:4"), load_policy("search:4@champion")
    first, *others = (each.act_batch(views[:120], masks[:120], seeds[:120]) for each in searches)
    assert all(np.mean(first == other) > 0.97 for other in others)


def lead(observations):
    pawns = observations[:, :16].astype(float)
    return (pawns + 20 * (pawns > 0) + 25 * (pawns > 72)) @ np.repeat([1, -1, 1, -1], 4)


def test_any_function_that_values_afterstates_is_a_policy():
    assert play_match(AfterstatePolicy(lead), "random", 40).win_rate == 1


@pytest.mark.parametrize("version", [1, 2])
def test_search_beats_its_own_policy(version):
    weak = AfterstatePolicy(lambda observations: 1 / (1 + np.exp(-lead(observations) / 200)))
    assert play_match(Search(weak, 8, version=version), weak, 120, seed=5, rules=Rules(pawns=2)).interval[0] > 0.5


@pytest.mark.slow
def test_search_beats_its_own_network():
    run = DATA / "run-v1"
    assert play_match(f"search:8@{run}", run, 120, seed=5, rules=Rules(pawns=2)).interval[0] > 0.5


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: AfterstatePolicy(lambda rows: rows), "a value for each"),
        (lambda: AfterstatePolicy(lambda rows: np.full(len(rows), np.nan)), "not finite"),
        (lambda: Search(AfterstatePolicy(lambda rows: np.full(len(rows), 7))), "from 0 to 1"),
        (lambda: Search("greedy"), "neither"),
        (lambda: load_policy(f"search@{DATA / 'release/run-ppo'}"), "neither"),
        (lambda: AfterstatePolicy(3), "a function"),
    ],
)
def test_what_cannot_be_played_or_searched_is_named(make, cause):
    batch = GameBatch(2)
    with pytest.raises(ValueError, match=cause):
        make()(batch.observations, batch.masks)
