"""The tables and sums that the policies reckon with, held equal to the engine on every kind of board."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

from agents.encoding.card_gains import UNPLAYABLE, best_gain, play_best
from agents.encoding.card_odds import count_among, unseen_cards
from agents.encoding.card_reach import ranks_that_eat, ranks_that_get_home
from agents.encoding.hand_lines import best_line
from agents.encoding.progress import leads, team_lead
from agents.encoding.side_by_side import each_slot, in_tiles, scratch_rows, side_by_side
from gnak_env import CARDS, SEATS, Game, move_results
from gnak_env.engine import STATE, kernel, recall
from gnak_env.engine.board import plays_for
from gnak_env.formats.places import place_of
from tests.support import any_board, position, running_games, seeds

on_boards = given(seeds, any_board.map(lambda rules: replace(rules, max_rounds=12)))


def with_each_card(seed, rules, without_entrants=False):
    """Boards from random play, with prune to move and holding one card: the card, the game, and its engine's record."""
    for played in running_games(seed, rules, every=60):
        pawns = played.to_position()["pawns"]
        if without_entrants:
            pawns = {seat: [place for place in places if place != "entrant"] for seat, places in pawns.items()}
        for card, name in enumerate(CARDS):
            game = Game.from_position({"to_move": "prune", "pawns": pawns, "hands": {"prune": [name]}, "rules": rules})
            recall(game.observe("prune"), 0, state := np.empty(1, STATE)[0])
            yield card, game, state


@settings(max_examples=25)
@on_boards
def test_a_cards_gain_is_that_of_its_best_legal_move(seed, rules):
    for card, game, state in with_each_card(seed, rules):
        observation, gain = game.observe("prune")[None], best_gain(state, 0, card)
        gains = leads(move_results(observation).observations) - leads(observation)
        if CARDS[card] != "7":  # of which it estimates the first share
            assert gain == (UNPLAYABLE if game.describe(game.legal_actions()[0]).startswith("discard") else gains.max())
        if gain != UNPLAYABLE and CARDS[card] != "J":
            assert play_best(state, 0, card) == team_lead(state, 0) - leads(observation)[0]


@settings(max_examples=25)
@on_boards
def test_the_ranks_that_eat_a_pawn_or_take_one_home_are_those_of_the_legal_moves(seed, rules):
    for card, game, state in with_each_card(seed, rules, without_entrants=True):
        moves, owner = (
            [move for move in map(game.preview, game.legal_actions()) if not move.extra_lap],
            plays_for(state, 0),
        )
        holds = np.equal if CARDS[card] != "7" else np.greater_equal  # the rest of a 7 may not be playable
        for seat, progress in (
            (s, each) for s in range(4) for each in state["pawns"][s] if 0 < each <= rules.track_length
        ):
            place = place_of(state, seat, progress)
            if seat % 2:
                eats = any((SEATS[seat], place) in move.eaten for move in moves)
                assert holds(ranks_that_eat(state, 0, seat, progress) >> card & 1, eats)
            elif seat == owner:
                gets_home = any(move.source == place and "home" in str(move.target) for move in moves)
                assert holds(ranks_that_get_home(state, seat, progress) >> card & 1, gets_home)


@settings(max_examples=5)
@on_boards
def test_the_unseen_cards_are_all_but_those_seen_held_or_given(seed, rules):
    for game in running_games(seed, rules, every=40):
        recall(game.observe(game.to_move), 0, state := np.empty(1, STATE)[0])
        known = state["seen"] + state["hands"][0]
        unseen = [count_among(unseen_cards(state, 0), 1 << card) for card in range(len(CARDS))]
        assert (4 - known - unseen).tolist() in ([0] * 13, [card == state["gift"][0] for card in range(13)])


@kernel
def _best_line(blocks, progresses):
    ends = scratch_rows(1, 4)
    _, left_over = best_line(side_by_side(blocks[0]), 0, ends)
    for pawn in range(4):
        progresses[pawn] = each_slot(ends[0, pawn])[0]
    return each_slot(left_over)[0]


@pytest.mark.parametrize(
    ("pawns", "hand", "ends", "left_over"),
    [
        ([], ["K", "-4", "3"], ["home3"], 0),  # enter, back to the gate, and on
        ([], ["5", "9"], [], 2),
        ([60], ["Q", "3"], ["home4"], 1),
        ([66], ["10", "9"], [13], 0),  # both force the extra lap
        ([66, 10], ["10", "6"], ["home4", 20], 0),
        ([56, 30], ["A", "2"], ["home4", 30], 0),
    ],
)
def test_the_best_line_of_a_hand(pawns, hand, ends, left_over):
    game = position({"prune": pawns}, {"prune": hand})
    recall(game.observe("prune"), 0, (states := np.empty(1, STATE))[0])
    unplayed = _best_line(in_tiles(states), progresses := np.empty(4, np.int64))
    assert ([place_of(states[0], 0, each) for each in progresses if each], unplayed) == (ends, left_over)
