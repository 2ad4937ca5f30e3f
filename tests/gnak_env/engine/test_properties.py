"""What holds in every game, under any rules."""

import copy
import json
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings

from benchmarks import soak
from gnak_env import CARDS, NUM_ACTIONS, SEATS, Game, GameBatch, IllegalAction, move_results
from gnak_env.envs import spaces
from tests.support import any_rules, field, random_play, running_games, seeds


@given(seeds, any_rules)
def test_16_pawns_and_52_cards_are_conserved(seed, rules):
    for game in random_play(seed, rules, every=8):
        now = game.to_position()
        assert [len(now["pawns"][seat]) for seat in SEATS] == [4] * 4
        squares = [place for seat in SEATS for place in now["pawns"][seat] if isinstance(place, int)]
        assert len(set(squares)) == len(squares)
        cards = now["seen"] + [card for key in ("hands", "played", "deck") for seat in SEATS for card in now[key][seat]]
        cards += now["gifts"].values() if game.phase == "exchange" else []
        assert Counter(cards) == dict.fromkeys(CARDS, 4)


@given(seeds, any_rules)
def test_the_mask_is_never_empty_and_is_exactly_what_step_accepts(seed, rules):
    for game in running_games(seed, rules, every=60):
        accepted, before = [], game.to_position()
        for action in range(NUM_ACTIONS):
            trial = game.clone()
            try:
                trial.step(action)
                accepted.append(action)
            except IllegalAction:
                assert action % 16 or trial.to_position() == before
        assert accepted
        assert accepted == game.legal_actions() == np.flatnonzero(game.action_mask()).tolist()


@settings(max_examples=10)
@given(seeds, any_rules)
def test_game_and_batch_agree(seed, rules):
    batch = GameBatch(4, seed, rules)
    games = [Game(int(each), rules) for each in batch.seeds]
    for _ in range(1500):
        actions = batch.random_actions()
        result = batch.step(actions)
        for index, action in enumerate(actions):
            games[index].step(action)
            assert result.ended[index] == (games[index].phase == "over")
            if result.ended[index]:
                assert games[index].winner == (*SEATS[:2], None)[result.winners[index]]
                games[index] = Game(int(batch.seeds[index]), rules)
        assert np.array_equal(batch.observations, [game.observe(game.to_move) for game in games])
        assert np.array_equal(batch.masks, [game.action_mask() for game in games])


@given(seeds, any_rules)
def test_a_position_reads_back_with_the_same_observations_and_future(seed, rules):
    for game in random_play(seed, rules, every=40):
        twin = Game.from_position(json.loads(json.dumps(game.to_position())), seed=1)
        for turn in range(70):
            assert (twin.winner, twin.legal_actions()) == (game.winner, game.legal_actions())
            if turn % 23 == 0:
                assert twin.to_position() == game.to_position()
                assert all(np.array_equal(twin.observe(seat), game.observe(seat)) for seat in SEATS)
            for action in game.legal_actions()[-1:]:
                game.step(action)
                twin.step(action)


@pytest.mark.parametrize(
    "duplicate", [Game.clone, copy.copy, copy.deepcopy, lambda game: pickle.loads(pickle.dumps(game))]
)
def test_a_copy_in_any_phase_is_equal_and_independent(duplicate):
    by_phase = {game.phase: game for game in random_play(2)}
    assert set(by_phase) == {"deal", "exchange", "play", "split", "over"}
    for game in by_phase.values():
        before, twin = game.to_position(), duplicate(game)
        assert twin.to_position() == before
        for action in twin.legal_actions()[:1]:
            twin.step(action)
        assert game.to_position() == before


@given(seeds, any_rules)
def test_an_observation_is_in_its_space_and_shows_the_board_from_its_seat(seed, rules):
    space, length = spaces.observation_space(rules), rules.track_length
    for game in random_play(seed, rules, every=40):
        pawns = game.to_position()["pawns"]
        for own, seat in enumerate(SEATS):
            view, track = game.observe(seat), [0] * length
            around = [pawns[SEATS[(own + places) % 4]] for places in range(4)]
            for places, each in enumerate(around):
                for place in each:
                    if place == "entrant":
                        track[places * length // 4] = places + 1
                    elif isinstance(place, int):
                        track[(place - own * length // 4) % length] = places + 1
            assert space.contains(view)
            assert spaces.state_space(rules).contains(game.full_state(seat))
            assert field(view, "track", rules) == track
            assert field(view, "stores", rules) == [each.count("store") for each in around]
            assert field(view, "entrants", rules) == [each.count("entrant") for each in around]
            assert field(view, "lanes", rules) == [[each.count(f"home{n}") for n in range(1, 5)] for each in around]


@given(seeds, any_rules)
def test_move_results_are_what_the_moves_lead_to(seed, rules):
    games = [Game(seed, rules), *running_games(seed, rules, every=30)]
    results = move_results([game.observe(game.to_move) for game in games])
    pairs = [(row, action) for row, game in enumerate(games) for action in game.legal_actions()]
    assert list(zip(results.rows, results.actions, strict=True)) == pairs
    for (row, action), result in zip(pairs, results.observations, strict=True):
        game, mover = games[row].clone(), games[row].to_move
        held = sum(field(game.observe(mover), "hand", rules))
        game.step(action)
        for name in ("pawns", "entrants", "track", "lanes", "stores", "steps_left", "shared"):
            assert field(result, name, rules) == field(game.observe(mover), name, rules)
        assert sum(field(result, "hand", rules)) <= held  # no new card is revealed


def test_a_short_soak_finds_no_fault():
    for index, rules in enumerate(soak.all_rules()[::9]):
        soak.soak(rules, 400, index)


@pytest.mark.parametrize(("name", "fault"), [("pawns", 0), ("entrant", 1), ("seen", 2), ("legal", 3)])
def test_the_soak_would_notice_a_fault(name, fault):
    states = GameBatch(3).states.copy()
    states[name][2] = 0 if name == "legal" else 1
    assert soak.find_fault(states, np.empty(73, np.int64)) == (2, fault)
