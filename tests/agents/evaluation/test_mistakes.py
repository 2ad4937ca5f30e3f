"""The error rate of `gnak analyse`, and what it counts."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import agents
from agents.evaluation.mistakes import analyse, judge_game
from gnak_env import Game, Record, Rules, read_records

JUDGE = agents.load_policy("champion-3")
ALL_MINE = dict.fromkeys(("prune", "blanc", "rose", "gris"), "me")


def game_of(choice, start=()):
    """After these actions, it always takes the legal action of this index."""
    game, actions = Game(0, Rules(pawns=1, max_rounds=1)), []
    while game.to_move:
        actions.append(start[len(actions)] if len(actions) < len(start) else game.legal_actions()[choice])
        game.step(actions[-1])
    return Record(0, actions, game.rules, ALL_MINE)


def cut(record, moves):
    return replace(record, actions=record.actions[:moves])


def mine(*records):
    (player,) = analyse(JUDGE, records, 3)
    return player | {"worst": [(move["move"], move["played"]) for move in player["worst"]]}


def test_a_lost_game_does_not_excuse_random_play(tmp_path):
    records = []
    for name in ("random", "greedy", "heuristic"):
        agents.evaluate(name, "champion", games=12, record=(file := tmp_path / f"{name}.jsonl"))
        records += read_records(file)
    assert [player["name"] for player in analyse(JUDGE, records, 0)] == ["champion", "heuristic", "greedy", "random"]


def test_the_error_rate_is_the_losses_over_what_was_at_stake():
    judged, player = judge_game(JUDGE, game_of(0)), mine(game_of(0))
    stakes = 4 * judged.best_chances * (1 - judged.best_chances)
    assert player["error_rate"] == pytest.approx(judged.losses.sum() / stakes.sum())
    assert player["error_rate"] == pytest.approx(sum(player["error_rate_by_kind"].values()))


@settings(max_examples=10)
@given(st.lists(st.integers(0, 60), max_size=4), st.integers(0, 4))
def test_a_game_that_was_saved_on_its_way_counts_once(lengths, place):
    whole = game_of(0)
    saved = [cut(whole, moves) for moves in lengths]
    once, often = mine(whole), mine(*saved[:place], whole, *saved[place:])
    assert often.pop("worst") == once.pop("worst")
    assert often == {key: pytest.approx(value) for key, value in once.items()}


def test_games_that_part_share_their_first_decisions():
    first = game_of(0)
    second = game_of(-1, first.actions[:20])
    shared = np.flatnonzero(np.not_equal(first.actions[:30], second.actions[:30]))[0]
    both = mine(first, second)
    assert (both["games"], both["decisions"]) == (2, len(first.actions) + len(second.actions) - shared)


def test_an_unfinished_game_gives_its_decisions_and_is_no_whole_game(gnak, refusal):
    whole, part = game_of(0), cut(game_of(-1), 20)
    alone, both = mine(whole), mine(whole, part)
    assert (both["games"], both["loss_per_game"]) == (1, alone["loss_per_game"])
    assert both["decisions"] == alone["decisions"] + 20
    Path("part.jsonl").write_text(part.to_json())
    (player,) = json.loads(gnak("analyse", "part.jsonl", "--json")[1])["players"]
    assert (player["games"], player["loss_per_game"], player["decisions"]) == (0, None, 20)
    assert f"{player['error_rate']:.3%}" in gnak("analyse", "part.jsonl")[1]
    Path("part.jsonl").write_text(cut(part, 0).to_json())
    assert "holds no move" in refusal("analyse", "part.jsonl")
