"""Prompts and the summary of the rules."""

from dataclasses import fields, replace

import pytest
from hypothesis import given, settings

from gnak_env import Game, Rules, describe_rules
from tests.support import any_rules, position, random_play, running_games, seeds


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
