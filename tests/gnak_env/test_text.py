"""Prompts, replies and the summary of the rules."""

import re
from dataclasses import fields, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gnak_env import Game, Rules, describe_rules
from tests.support import action_of, any_rules, position, random_play, running_games, seeds

GAME = position(
    {"prune": [30, 10], "blanc": [13]},
    {"prune": ["A", "3", "-4", "J", "K"], "blanc": ["2"]},
    seen=["Q"],
    played={"gris": ["9"]},
)


def numbered(game):
    return re.findall(r"^(\d+)\. (.*)", game.prompt(), re.MULTILINE)


def test_the_prompt_tells_the_board_the_cards_and_the_gifts():
    hands = {"prune": ["5", "K"], "rose": ["7"], "blanc": ["2"], "gris": ["3"]}
    gifts = {"prune": "7", "rose": "K", "blanc": "3", "gris": "2"}
    game = position(
        {"prune": ["entrant", 66], "gris": ["home2"]}, hands, gifts=gifts, seen=["Q"], played={"gris": ["9"]}
    )
    for fact in (
        "You are prune, and your partner is rose",
        "pawns: 66 (3 steps from home1), entrant on 0 (69 steps from home1), 2 in store",
        "pawns: home2, 3 in store; cards in hand: 1; played in this hand: 9",
        "Your hand: 5 K",
        "You gave: 7. You received: K.",
        "Cards seen in this round: 9 Q",
    ):
        assert fact in game.prompt()


@settings(max_examples=6)
@given(seeds, any_rules)
def test_a_prompt_holds_all_of_the_observation_and_no_hidden_card(seed, rules):
    seen = {}
    for game in running_games(seed, rules, every=5):
        assert game.resample(game.to_move, 1).prompt() == game.prompt()
        board = game.prompt().partition("Last moves")[0]
        assert seen.setdefault(board, game.observe(game.to_move).tobytes()) == game.observe(game.to_move).tobytes()


@settings(max_examples=6)
@given(seeds, any_rules)
def test_every_move_is_read_from_its_number_and_from_its_words(seed, rules):
    for game in running_games(seed, rules, every=12):
        for (number, words), action in zip(numbered(game), game.legal_actions(), strict=True):
            for reply in (
                number,
                f"I play {number}",
                f"{number}. {words}",
                words.upper(),
                f"Well, I think {words} is best!",
            ):
                assert game.parse(reply) == action, reply


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ("**2**", "30 forward by 3"),
        ("Move 2, please.", "30 forward by 3"),
        ("#2", "30 forward by 3"),
        ("the second one", "30 forward by 3"),
        ("I'll take option two", "30 forward by 3"),
        ("<think>1 or 3? Not 4.</think> 2", "30 forward by 3"),
        ("Move 1 is slow and 3 is not safe.\nFinal answer: 2", "30 forward by 3"),
        ("2. It is not close: it gains 3 squares", "30 forward by 3"),
        ("Enter with the King", "K: enter"),
        ("I use my ace to enter a pawn", "A: enter"),
        ("move the pawn on 10 forward by 3 to 13", "10 forward by 3"),
        ("eat the pawn on 13", "10 forward by 3"),
        ("play the \N{MINUS SIGN}4 with the pawn on 30", "30 backward"),
        ("swap 30 and 13", "switch the pawn on 30"),
    ],
)
def test_replies_as_people_write_them(reply, words):
    assert GAME.parse(reply) == action_of(GAME, words)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("", "no legal move"),
        ("I resign", "no legal move"),
        ("discard", "no legal move"),
        ("99", "no move 99"),
        ("0", "no move 0"),
        ("move 1 or 2", "several"),
        ("1 or 2", "no legal move|several"),
        ("enter a pawn", "several"),
        ("I play the 3", "several"),
        ("anything but move 2, not that", "rules a move out"),
        ("1. K: enter a pawn", "not the move"),
    ],
)
def test_an_unclear_reply_gets_an_error_that_can_be_sent_back(reply, cause):
    with pytest.raises(ValueError, match=rf"({cause}).* from 1 to {len(GAME.legal_actions())}\.$"):
        GAME.parse(reply)


@settings(max_examples=200)
@given(st.text() | st.text("0123456789 .-#aAK:\n", max_size=12))
def test_any_reply_gives_a_legal_move_or_a_value_error(reply):
    try:
        assert GAME.parse(reply) in GAME.legal_actions()
    except ValueError as error:
        assert "Reply with" in str(error)


def test_a_finished_game_has_no_prompt():
    *_, over = random_play(0)
    for call in (over.prompt, lambda: over.parse("1"), lambda: Game().parse(1)):
        with pytest.raises(ValueError, match=r"over|text"):
            call()


def test_the_summary_follows_every_option():
    other = {"track_length": 64, "gate_offset": 2, "max_rounds": 9, "pawns": 2}
    changed = [
        replace(Rules(), **{option.name: other.get(option.name, not option.default)}) for option in fields(Rules)
    ]
    assert len({describe_rules(rules) for rules in (Rules(), *changed)}) == 1 + len(changed)
