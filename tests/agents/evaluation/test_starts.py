"""Matches whose games begin from `starts`."""

import json

import pytest

from agents import evaluate, play_match
from gnak_env import Game, Record, Rules, read_records, read_starts
from tests.gnak_env.test_starts import BLANC_WINS, BOARD_ALONE, record_of


@pytest.mark.parametrize("name", ["random", "greedy"])
def test_a_start_that_favours_one_side_favours_neither_team(name):
    result = play_match(name, "greedy", games=40, starts=[BLANC_WINS])
    assert (result.wins, result.losses) == (20, 20)
    assert str(result).endswith("40 games, from 1 start)")


def test_the_batch_size_and_the_threads_change_no_result():
    starts = [record_of(0), BOARD_ALONE]
    results = [
        play_match("greedy", "random", 60, starts=starts, **how) for how in ({}, {"batch_size": 14, "threads": 2})
    ]
    assert results[0].events.tolist() == results[1].events.tolist()
    assert results[0].wins == results[1].wins > 30


def test_records_and_results_keep_where_the_games_began(tmp_path):
    (path := tmp_path / "from.jsonl").write_text(record_of(0).to_json())
    results = evaluate("greedy", "random", record=tmp_path / "games.jsonl", games=20, starts=path)
    starts, records = read_starts(path), list(read_records(tmp_path / "games.jsonl"))
    assert results["starts"] == {"positions": len(starts), "file": "from.jsonl", "sha256": starts.sha256}
    assert results["wins"] == sum(record.players[record.result] == "greedy" for record in records)
    for one, other in zip(records[::2], records[1::2], strict=True):
        assert one.position == other.position == starts[starts.index_for(one.seed)] | {"seed": one.seed}
        assert one.players["prune"] == other.players["blanc"]
    assert len({record.position["decisions"] for record in records}) > 5


def test_the_file_of_starts_is_never_replaced(tmp_path):
    (path := tmp_path / "from.jsonl").write_text(text := record_of(0).to_json())
    with pytest.raises(ValueError, match=r"from\.jsonl"):
        evaluate("greedy", "random", record=path, games=2, starts=path)
    assert path.read_text() == text


def test_a_policy_that_never_moves_has_figures_that_json_can_hold():
    results = evaluate("greedy+random", "greedy", games=2, starts=[BLANC_WINS])
    json.dumps(results, allow_nan=False)
    assert {each["name"]: each["decisions"] for each in results["policies"]}["random"] == 0


def test_a_policy_that_takes_games_is_told_where_its_history_begins():
    seen = []

    class Reader:
        def __deepcopy__(self, memo):
            return Reader()

        def act(self, game):
            seen.append(game.information_state(game.to_move))
            return game.legal_actions()[0]

    play_match(Reader(), "greedy", 2, rules=Rules(max_rounds=1), starts=[BOARD_ALONE])
    assert seen[0] == Game.from_position(BOARD_ALONE | {"rules": {"max_rounds": 1}}).information_state("rose")


def test_starts_are_read_under_the_rules_of_the_match():
    small = Rules(48, pawns=1, max_rounds=2)
    assert play_match("greedy", "random", 4, rules=small, starts=[Record(0, [0], small)]).games == 4
    with pytest.raises(ValueError, match=r"the record has .*track_length=48"):
        play_match("greedy", "random", 4, starts=[Record(0, [0], small)])
