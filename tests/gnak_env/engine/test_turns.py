"""The rules of a turn."""

import json

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from gnak_env import ACTION_KINDS, NUM_ACTIONS, SEATS, Game
from tests.support import DATA, action_of, position

CASES = [json.loads(line) for line in (DATA / "turns.jsonl").read_text().splitlines()]


def board(pawns):
    return frozenset((seat, place) for seat, places in pawns.items() for place in places if place != "store")


def whole_turns(game):
    for action in game.legal_actions():
        after = game.clone()
        after.step(action)
        if after.phase == "split":
            assert after.to_move == game.to_move
            assert after.legal_actions(), "a share was offered after which the rest cannot be played"
            yield from whole_turns(after)
        else:
            yield game.preview(action).card or "discard", board(after.to_position()["pawns"])


def test_all_cases_are_here():
    assert len(CASES) == 235


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_a_turn_has_exactly_the_listed_outcomes(case):
    expected = {(outcome["card"], board(outcome["pawns"])) for outcome in case["outcomes"]}
    assert set(whole_turns(Game.from_position(case["position"]))) == expected


crowded = st.lists(
    st.sampled_from([*range(62, 72), 0, 1, "entrant", "home1", "home2", "home3", "home4"]), max_size=4, unique=True
)


@settings(max_examples=150)
@given(
    prune=crowded, rose=st.lists(st.sampled_from([30, 32, 70, "entrant", "home1", "home3"]), max_size=3, unique=True)
)
def test_every_offered_share_of_a_7_can_be_finished(prune, rose):
    assume(not {0, "entrant"} <= set(prune) and not (70 in prune and 70 in rose))
    cards = {card for card, _ in whole_turns(position({"prune": prune, "rose": rose}, {"prune": ["7"]}))}
    assert cards in ({"7"}, {"discard"})


def test_the_game_ends_at_once_when_a_team_is_home():
    home = ["home4", "home3", "home2"]
    game = position({"blanc": [*home, "home1"], "gris": [*home, 50]}, {"blanc": ["A", "2"], "rose": ["K"]}, "blanc")
    game.step(action_of(game, "forward by 1 "))
    assert (game.phase, game.to_move, game.winner, game.legal_actions()) == ("over", None, "blanc", [])


def test_equal_positions_encode_equally_whatever_the_order_of_their_pawns():
    first = position({"prune": [5, "home2", 30]}, {"prune": ["2", "K"]})
    second = position({"prune": [30, "store", 5, "home2"]}, {"prune": ["K", "2"]})
    assert first.legal_actions() == second.legal_actions()
    assert first.observe("rose").tolist() == second.observe("rose").tolist()


@pytest.mark.parametrize(
    ("pawns", "card", "words"),
    [
        ({"rose": [0]}, "K", "K: enter a pawn, eating rose's pawn on 0"),
        ({"prune": ["entrant"]}, "-4", "-4: move the entrant backward by 4 to 68"),
        ({"prune": [67]}, "3", "3: move the pawn on 67 forward by 3 to home2"),
        ({"prune": [67]}, "8", "8: move the pawn on 67 forward by 8 to 3, for an extra lap"),
        ({"prune": [5], "gris": [60]}, "J", "J: switch the pawn on 5 with gris's pawn on 60"),
        (
            {"prune": [5], "blanc": [6], "rose": [12]},
            "7",
            "7: move the pawn on 5 forward by 7 to 12, eating blanc's pawn on 6 and rose's pawn on 12",
        ),
        (
            {"prune": ["home1", "home2", "home3", "home4"], "rose": [9]},
            "2",
            "2: move rose's pawn on 9 forward by 2 to 11",
        ),
        ({}, "2", "discard the whole hand"),
    ],
)
def test_a_move_is_described_in_words(pawns, card, words):
    game = position(pawns, {"prune": [card]})
    assert [game.describe(action) for action in game.legal_actions()] == [words]


def test_every_action_has_a_kind_and_a_meaning_of_its_own():
    assert [action for numbers in ACTION_KINDS.values() for action in numbers] == list(range(NUM_ACTIONS))
    assert len({Game().describe(action) for action in range(NUM_ACTIONS)}) == NUM_ACTIONS


def test_play_goes_clockwise_and_skips_seats_with_no_cards():
    game = position(
        {seat: ["entrant"] for seat in SEATS}, {"prune": ["2", "3"], "rose": ["2"], "gris": ["2", "3", "5"]}
    )
    order = []
    while game.phase == "play":
        order.append(game.to_move)
        game.step(game.legal_actions()[0])
    assert order == ["prune", "rose", "gris", "prune", "gris", "gris"]
