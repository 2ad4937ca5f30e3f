"""What the policies reckon that a hand can do, held against the game itself."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.encoding.card_reach import ranks_that_get_home
from agents.encoding.hand_plans import cards_home_by_switch, hand_of, home_run
from gnak_env import CARDS
from gnak_env.engine import STATE, recall
from tests.support import position

GATE = 68
lanes = st.sampled_from([[], ["home4"], ["home4", "home3"], ["home4", "home3", "home2"]])
partners = st.sampled_from([[], [5]])
forward_cards = st.sampled_from([card for card in CARDS if card != "J"])


def as_known_to_prune(game):
    state = np.empty(1, STATE)[0]
    recall(game.observe("prune"), 0, state)
    return state


def at_home(game):
    return sum(str(place).startswith("home") for place in game.to_position()["pawns"]["prune"])


def fewest_cards_home(game, cards_played=0):
    """By trying every way to play prune's hand. Infinite if none brings one more pawn home."""
    fewest, cards_played = np.inf, cards_played + (game.phase == "play")
    for action in game.legal_actions():
        after = game.clone()
        after.step(action)
        if at_home(after) > at_home(game):
            return cards_played
        if after.to_move == "prune" and after.phase in ("play", "split"):
            fewest = min(fewest, fewest_cards_home(after, cards_played))
    return fewest


@settings(max_examples=200)
@given(st.integers(40, GATE), partners, st.lists(forward_cards, min_size=1, max_size=3, unique=True))
def test_a_home_run_is_seen_exactly_when_the_last_pawn_has_one(square, partner, hand):
    game = position({"prune": ["home4", "home3", "home2", square], "rose": partner}, {"prune": hand})
    state = as_known_to_prune(game)
    _, cards = home_run(state, 0, hand_of(state, 0), progress := state["pawns"][0, 3], progress)
    assert (cards or np.inf) == fewest_cards_home(game)


@settings(max_examples=200)
@given(st.integers(50, GATE), lanes, partners, forward_cards)
def test_a_card_gets_home_exactly_when_the_game_lets_it(square, lane, partner, card):
    game = position({"prune": [*lane, square], "rose": partner}, {"prune": [card]})
    state = as_known_to_prune(game)
    ranks = ranks_that_get_home(state, 0, state["pawns"][0, len(lane)])
    assert (ranks >> CARDS.index(card)) & 1 == (fewest_cards_home(game) == 1)


@pytest.mark.parametrize(("hand", "cards"), [(["J", "9"], 2), (["J", "5", "6"], 3), (["J", "2"], 0), (["9"], 0)])
def test_a_switch_can_begin_a_home_run(hand, cards):
    state = as_known_to_prune(position({"prune": [10], "gris": [60]}, {"prune": hand}))
    assert cards_home_by_switch(state, 0, hand_of(state, 0), state["pawns"][0, 0]) == cards
