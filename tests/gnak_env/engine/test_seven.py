"""The shares of a 7 that the engine offers, against a search that tries every run of shares."""

import itertools

import numba
import numpy as np
import pytest

from gnak_env import Rules, move_results, observation_layout
from gnak_env.engine import STATE, find_legal_actions
from gnak_env.engine.actions import SHARE, is_legal
from gnak_env.engine.board import plays_for, reach
from gnak_env.engine.seven import has_had_share, play_share
from tests.gnak_env.engine.crowds import BOARDS, crowded, splitting
from tests.support import position


@numba.njit
def can_play(games, depth, pawn, steps):
    """Whether the pawn can take the share in `games[depth]`, and some run of shares then uses up the rest."""
    game = games[depth]
    owner = plays_for(game, game.to_move)
    progress = game.pawns[owner, pawn]
    if has_had_share(game, progress) or steps > min(reach(game, owner, progress), game.steps_left):
        return False
    games[depth + 1] = game
    play_share(games[depth + 1], progress, steps)
    found = games[depth + 1].steps_left == 0
    for share in range(28):
        found = found or can_play(games, depth + 1, share // 7, 7 - share % 7)
    return found


@numba.njit
def count_disagreements(states, games):
    wrong = 0
    for state in states:
        find_legal_actions(state)
        games[0] = state
        for share in range(28):
            wrong += is_legal(state, SHARE + share) != can_play(games, np.int64(0), share // 7, share % 7 + 1)
    return wrong


def disagreements(states):
    return count_disagreements(states, np.zeros(9, STATE))


@pytest.mark.parametrize("count", [2000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_crowded_positions_on_every_board(count):
    generator = np.random.default_rng(count)
    assert [rules for rules in BOARDS if disagreements(crowded(rules, count, generator))] == []


@pytest.mark.slow
@pytest.mark.parametrize("rules", [Rules(48, 1), Rules(48, 8)], ids=["offset 1", "offset 8"])
def test_every_placing_of_a_seats_pawns_on_the_tightest_boards(rules):
    """First as the mover's, then as the partner's while the mover's last pawn is about to get home."""
    generator, length = np.random.default_rng(0), rules.track_length
    placings = np.array(list(itertools.combinations([0, 0, 0, *range(1, length + 5)], 4)))
    count, entrants = len(placings), np.ones((len(placings), 4), np.bool_)
    rose_enters = np.broadcast_to([rules.gate_offset, 0, 0, 0], placings.shape)
    for steps_left in range(1, 8):
        has_shared = generator.random((count, 4)) < 0.05 * (7 - steps_left)
        assert not disagreements(
            splitting(rules, np.stack([placings, rose_enters], 1), entrants, has_shared, steps_left)
        )
    for to_gate in range(min(7, length // 4 - rules.gate_offset)):  # further back is the entrant of gris
        last_out = np.broadcast_to([length + 4, length + 3, length + 2, length - to_gate], placings.shape)
        assert not disagreements(splitting(rules, np.stack([last_out, placings], 1), entrants, False, 7))


@pytest.mark.parametrize(("name", "index", "value"), [("entrants", 2, 1), ("shared", 1, 1), ("pawns", 2, 4)])
def test_an_observation_with_impossible_pawns_is_refused(name, index, value):
    """On such a board a share could be offered whose rest cannot be played."""
    observation = position({"prune": [10, "entrant"]}, {"prune": ["7"]}).observe("prune")
    assert len(move_results([observation]).actions) == 14
    observation[observation_layout()[name].start + index] = value
    with pytest.raises(ValueError, match="observation 0 is not"):
        move_results([observation])
