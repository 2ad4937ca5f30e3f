"""Whole turns, against a brute force over single moves."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gnak_env import GameBatch, afterstates, move_results, observation_layout
from tests.support import any_rules, field, position, running_games, seeds


def brute_force(observation, rules):
    """Each afterstate, with the lowest action that begins it."""
    found, moves = {}, move_results(observation[None])
    for action, result in zip(moves.actions, moves.observations, strict=True):
        for end in brute_force(result, rules) if field(result, "steps_left", rules) else [result.tobytes()]:
            found.setdefault(end, action)
    return found


def assert_lists_each_turn_once(games):
    observations = np.array([game.observe(game.to_move) for game in games])
    turns = afterstates(observations)
    listed = list(zip(turns.rows, turns.actions, map(bytes, turns.observations), strict=True))
    expected = [
        (row, action, end)
        for row, each in enumerate(observations)
        for end, action in brute_force(each, games[0].rules).items()
    ]
    assert listed == expected


@settings(max_examples=10)
@given(seeds, any_rules)
def test_in_random_games(seed, rules):
    assert_lists_each_turn_once(running_games(seed, rules, every=4))


@given(st.lists(st.integers(58, 71), min_size=6, max_size=6, unique=True), st.integers(0, 3))
def test_with_a_7_among_crowded_pawns_at_the_gate(squares, at_home):
    own = [*["home4", "home2", "home1"][:at_home], *squares[at_home:4]]
    pawns = {"prune": own, "gris": squares[4:], "rose": [30, 31, "home3"]}
    assert_lists_each_turn_once([position(pawns, {"prune": ["7", "A", "J"]})] * 3)


def test_a_winning_turn_does_not_hide_the_others():
    pawns = {"prune": ["home4", "home3", "home2", 61], "rose": ["home4", "home3", "home2", "home1"]}
    game = position(pawns, {"prune": ["2", "8"]})
    assert afterstates(game.observe("prune")[None]).actions.tolist() == game.legal_actions()


def test_bad_and_empty_batches():
    observations = GameBatch(2).observations
    assert afterstates(observations[:0]).observations.shape == (0, 233)
    with pytest.raises(ValueError, match="observation 0"):
        afterstates(np.full_like(observations, 99))


@settings(max_examples=40)
@given(st.lists(st.integers(1, 71), min_size=6, max_size=6, unique=True), st.integers(0, 2), st.booleans())
def test_with_a_7_among_scattered_pawns_whose_shares_may_come_in_any_order(squares, at_home, has_entrant):
    own = [*["home3", "home1"][:at_home], *squares[at_home:3], "entrant" if has_entrant else squares[3]]
    assert_lists_each_turn_once([position({"prune": own, "blanc": squares[4:]}, {"prune": ["7"]})])


@pytest.mark.parametrize(("places", "size"), [(1, 0), (3, 5)])
def test_an_exchange_in_which_a_seat_has_no_card_to_give_or_no_room_for_one_is_refused(places, size):
    batch = GameBatch(1)
    for _ in range(2):  # the deal, and the first gift
        batch.step(batch.masks.argmax(axis=1))
    views = batch.observations.copy()
    views[0, observation_layout()["hand_sizes"].start + places] = size
    with pytest.raises(ValueError, match="observation 0"):
        afterstates(views)
