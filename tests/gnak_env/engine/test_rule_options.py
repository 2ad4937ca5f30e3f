"""The options for research: pawns, exchange and open_hands."""

import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings

from gnak_env import CARDS, SEATS, Game, Record, Rules, TeamEnv, env, read_records
from gnak_env.render import render_svg, render_text
from tests.support import any_rules, field, position, random_play, running_games, seeds

OPEN = Rules(open_hands=True)


@pytest.mark.parametrize("pawns", [1, 2, 3, 4])
def test_the_other_pawns_start_at_the_top_of_the_lane(pawns):
    game = Game(3, Rules(pawns=pawns))
    assert (
        list(game.to_position()["pawns"].values()) == [["home4", "home3", "home2"][: 4 - pawns] + ["store"] * pawns] * 4
    )
    assert game.to_position()["deck"] == Game(3).to_position()["deck"]


@pytest.mark.parametrize(
    ("pawns", "listed", "whole"),
    [
        (1, [], ["home4", "home3", "home2", "store"]),
        (1, [5], ["home4", "home3", "home2", 5]),
        (1, ["home1"], ["home4", "home3", "home2", "home1"]),
        (2, [5, "home3"], ["home4", "home3", 5, "store"]),
        (3, [5, 9], ["home4", 9, 5, "store"]),
        (1, [5, "store", "store", "store"], [5, "store", "store", "store"]),
    ],
)
def test_the_pawns_that_a_position_leaves_out_stand_where_the_rules_start_them(pawns, listed, whole):
    written = position({"prune": listed}, {"prune": ["2"]}, rules={"pawns": pawns}).to_position()["pawns"]
    assert written["prune"] == whole
    assert written["rose"] == Game(0, Rules(pawns=pawns)).to_position()["pawns"]["rose"]


def test_a_position_cannot_leave_out_pawns_and_list_too_many():
    with pytest.raises(ValueError, match="prune has 2 pawns to bring home, but the rules have pawns=1"):
        position({"prune": [5, 9]}, {"prune": ["2"]}, rules={"pawns": 1})


def test_with_no_exchange_play_starts_straight_after_the_deal():
    game = Game(3, Rules(exchange=False))
    dealer, deck = game.to_move, game.to_position()["deck"]
    game.step(0)
    assert (game.phase, game.to_move) == ("play", SEATS[(SEATS.index(dealer) + 1) % 4])
    assert game.to_position()["hands"] == {seat: sorted(cards[:4], key=CARDS.index) for seat, cards in deck.items()}
    assert {each.phase for each in random_play(1, Rules(exchange=False))} == {"deal", "play", "split", "over"}
    with pytest.raises(ValueError, match="exchange=False"):
        position({}, {seat: ["2"] for seat in SEATS}, phase="exchange", rules={"exchange": False})


def test_open_hands_add_a_block_at_the_end_and_hide_only_the_deck():
    for closed, shown in zip(running_games(2, every=40), running_games(2, OPEN, every=40), strict=True):
        observation, cards = shown.observe("rose"), shown.to_position()
        assert np.array_equal(observation[:233], closed.observe("rose"))
        seats = ["rose", "gris", "prune", "blanc"]
        assert field(observation, "hands", OPEN) == [
            [cards["hands"][seat].count(card) for card in CARDS] for seat in seats
        ]
        assert field(observation, "gifts", OPEN) == [
            [cards["gifts"].get(seat) == card for card in CARDS] for seat in seats
        ]
        sample = shown.resample("rose", 1).to_position()
        assert (sample["hands"], sample["gifts"]) == (cards["hands"], cards["gifts"])
        assert sample["deck"] != cards["deck"] or not cards["deck"]["rose"]
        assert sorted(sum(sample["deck"].values(), [])) == sorted(sum(cards["deck"].values(), []))  # noqa: RUF017


def test_open_hands_show_in_histories_and_pictures():
    game = running_games(2, OPEN)[3]
    assert all(game.history(seat) == game.history("rose") for seat in SEATS)
    assert render_text(game, "rose") == render_text(game)
    assert render_svg(game, "prune") == render_svg(game) != render_svg(running_games(2)[3], "prune")


@settings(max_examples=15)
@given(seeds, any_rules)
def test_any_rules_survive_positions_pickles_samples_and_the_spaces(seed, rules):
    single, table = TeamEnv(rules=rules), env(rules=rules)
    for game in random_play(seed, rules, every=100):
        for twin in (Game.from_position(json.loads(json.dumps(game.to_position()))), pickle.loads(pickle.dumps(game))):
            assert twin.to_position() == game.to_position()
            assert twin.rules == rules
        sample = game.resample("gris")
        for _ in range(40):
            assert rules.exchange or sample.phase != "exchange"
            if sample.to_move:
                sample.step(sample.legal_actions()[0])
        assert single.observation_space.contains(game.observe("gris"))
        assert table.state_space.contains(game.full_state())


def test_a_record_keeps_the_options_and_the_default_games_files_do_not_change(tmp_path):
    rules = Rules(pawns=2, exchange=False, open_hands=True)
    (path := tmp_path / "games.jsonl").write_text(Record(1, [0], rules).to_json())
    assert next(read_records(path)).rules == rules
    assert list(Game().to_position()["rules"]) == ["track_length", "gate_offset", "idle_switch", "max_rounds"]


@pytest.mark.parametrize(
    "options", [{"pawns": 0}, {"pawns": 5}, {"pawns": True}, {"exchange": 0}, {"open_hands": "yes"}]
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Rules(**options)
