"""Histories, information states and events."""

import copy
import pickle
import random

import numpy as np
import pytest
from hypothesis import given, settings

from gnak_env import CARDS, EVENT_KINDS, SEATS, Game, GameBatch, Record, Rules, TeamEnv, TeamVectorEnv, env
from tests.support import DATA, action_of, any_rules, position, random_play, running_games, seeds

HANDS = {"prune": ["A", "2"], "blanc": ["3", "5"], "rose": ["6", "8"], "gris": ["9", "10"]}


def after_the_exchange(hands, gifts):
    game = position({}, hands, phase="exchange", dealer="gris")
    for card in gifts:
        game.step(action_of(game, f"the {card} "))
    return game


def test_a_seat_sees_its_own_gift_and_the_one_that_it_receives():
    game = after_the_exchange(HANDS, ["A", "3", "8", "10"])
    game.step(action_of(game, "discard"))
    assert [str(event) for event in game.history("rose")] == [
        "prune gives a card",
        "blanc gives a card",
        "rose gives the 8",
        "gris gives a card",
        "rose receives the A",
        "prune discards the 2",
        "prune discards the 8",
    ]


def test_an_information_state_is_equal_exactly_when_the_seat_has_seen_the_same():
    first = after_the_exchange(HANDS, ["A", "3", "8", "10"])
    other_gift = after_the_exchange(HANDS, ["A", "5", "8", "10"])
    other_hand = after_the_exchange(HANDS | {"blanc": ["3", "K"]}, ["A", "3", "8", "10"])
    for game, seats_that_can_tell in ((other_gift, {"blanc", "gris"}), (other_hand, {"blanc"})):
        assert {s for s in SEATS if game.information_state(s) != first.information_state(s)} == seats_that_can_tell


def test_two_orders_of_cards_give_one_observation_but_two_information_states():
    games = [position({"prune": [10]}, {"prune": ["2", "3", "5"]}) for _ in range(2)]
    for game, order in zip(games, (["2:", "3:"], ["3:", "2:"]), strict=True):
        for card in order:
            game.step(action_of(game, card))
    assert np.array_equal(games[0].observe("rose"), games[1].observe("rose"))
    assert games[0].information_state("rose") != games[1].information_state("rose")


def test_a_new_game_and_its_position_are_the_same_to_every_seat():
    game = Game(4, Rules(pawns=2))
    assert Game.from_position(game.to_position()).information_state("rose") == game.information_state("rose")


@settings(max_examples=8)
@given(seeds, any_rules)
def test_the_events_are_the_moves_that_were_played(seed, rules):
    game, generator, moves = Game(seed, rules), random.Random(seed), []
    while game.to_move and len(moves) < 400:
        moves.append(game.preview(generator.choice(game.legal_actions())))
        game.step(moves[-1].action)
    kinds = ("move", "enter", "share", "switch", "idle_switch")
    told = [
        (e.kind, e.seat, e.card, e.steps, e.owner, e.switched, e.eaten) for e in game.history("gris") if e.kind in kinds
    ]
    assert told == [
        (m.kind, m.seat, m.card, m.steps, m.owner, m.switched, tuple(seat for seat, _ in m.eaten))
        for m in moves
        if m.kind in kinds
    ]
    targets = [
        (e.target, m.target)
        for e, m in zip(*([x for x in xs if x.kind == "move"] for xs in (game.history("gris"), moves)), strict=True)
    ]
    assert all(told == played for told, played in targets)
    if not rules.open_hands:
        private = [
            event for event in game.history("gris") if event.kind in ("dealt", "received", "give") and event.card
        ]
        assert {event.seat for event in private} == {"gris"}


@pytest.mark.parametrize("duplicate", [Game.clone, copy.deepcopy, lambda game: pickle.loads(pickle.dumps(game))])
def test_a_copy_has_the_history_and_goes_its_own_way(duplicate):
    for game in [*random_play(1, every=150), running_games(2, every=99)[3].resample("rose")]:
        twin, before = duplicate(game), game.history("rose")
        assert [twin.information_state(seat) for seat in SEATS] == [game.information_state(seat) for seat in SEATS]
        if twin.to_move:
            twin.step(twin.legal_actions()[0])
            assert twin.history("rose")[: len(before)] == before == game.history("rose") != twin.history("rose")


def test_copies_that_are_asked_for_their_events_at_every_step_leave_each_other_s_alone():
    games, played = [Game(4)], [[]]
    for step in range(60):
        if step % 10 == 5:
            games, played = [*games, games[-1].clone()], [*played, [*played[-1]]]
        for number, (game, actions) in enumerate(zip(games, played, strict=True)):
            actions.append(game.legal_actions()[number % len(game.legal_actions())])
            game.step(actions[-1])
            game.events("rose")
    for game, actions in zip(games, played, strict=True):
        assert game.history("rose") == Record(4, actions).game_after(len(actions)).history("rose")


def test_a_stored_pickle_of_version_2_has_its_history():
    game = pickle.loads((DATA / "game-v2.pickle").read_bytes())
    expected = running_games(1)[60].resample("rose", 1)
    for _ in range(10):
        expected.step(expected.legal_actions()[0])
    assert game.information_state("rose") == expected.information_state("rose")


def test_a_resampled_game_keeps_the_seats_history_and_no_trace_of_the_rest():
    for game in running_games(3, every=60):
        sample = game.resample("blanc", 1)
        assert sample.information_state("blanc") == game.information_state("blanc")
        assert np.array_equal(sample.events("blanc"), game.events("blanc"))
    games = [
        after_the_exchange(HANDS, ["A", "3", "8", "10"]),
        after_the_exchange(HANDS | {"gris": ["K", "Q"]}, ["A", "5", "8", "K"]),
    ]
    assert len({pickle.dumps(game.resample("rose", 1)) for game in games}) == 1


def as_words(row, seat):
    kind, places, card = row[:3].tolist()
    return EVENT_KINDS[kind], SEATS[(SEATS.index(seat) + places) % 4], CARDS[card - 1] if card else None


@settings(max_examples=8)
@given(seeds, any_rules)
def test_the_events_of_a_seats_decisions_add_up_to_its_history(seed, rules):
    game, generator, rows = Game(seed, rules), random.Random(seed), []
    for _ in range(500):
        if game.to_move is None:
            break
        if game.to_move == "blanc":
            rows += [row for row in game.events("blanc") if row.any()]
        game.step(generator.choice(game.legal_actions()))
    rows += [row for row in game.events("blanc") if row.any()]
    assert [as_words(row, "blanc") for row in rows] == [(e.kind, e.seat, e.card) for e in game.history("blanc")]


def test_an_event_counts_its_seats_from_the_observer():
    game = position({"prune": [10], "gris": [13]}, {"prune": ["3"], "blanc": ["2"]})
    game.step(game.legal_actions()[0])
    assert game.events("blanc")[0].tolist() == [EVENT_KINDS.index("move"), 3, 3, 3, 3, 14, 17, 0, 0, 0, 1, 0]


def test_a_batch_has_the_events_and_histories_of_its_games_through_restarts():
    batch = GameBatch(3, rules=Rules(max_rounds=7), history=True)
    batch.set_game(2, running_games(5, batch.rules)[300])
    games = [batch.game(index) for index in range(3)]
    for _ in range(700):
        assert np.array_equal(batch.events(), [game.events(game.to_move) for game in games])
        actions = batch.random_actions()
        ended = batch.step(actions).ended
        for index, game in enumerate(games):
            game.step(actions[index])
            games[index] = Game(int(batch.seeds[index]), batch.rules) if ended[index] else game
    assert [batch.game(i).information_state("rose") for i in range(3)] == [g.information_state("rose") for g in games]
    with pytest.raises(ValueError, match="history=True"):
        GameBatch(1).events()


@pytest.mark.parametrize("opponent", [None, lambda observations, masks: masks.argmax(axis=1)])
def test_the_team_environments_give_the_acting_seat_and_its_events(opponent):
    options = {"team": "blanc", "opponent": opponent, "events": True, "rules": Rules(max_rounds=9)}
    single, vector = TeamEnv(**options), TeamVectorEnv(1, **options)
    info, infos, done = single.reset(seed=3)[1], vector.reset(seed=[3])[1], False
    while not done:
        assert info["seat"] == infos["seat"][0] == SEATS.index(single.game.to_move)
        assert np.array_equal(info["events"], infos["events"][0])
        assert np.array_equal(info["events"], single.game.events(single.game.to_move))
        action = single.game.legal_actions()[-1]
        (*_, won, cut_off, info), infos = single.step(action), vector.step([action])[4]
        done = won or cut_off
    assert np.array_equal(info["events"], infos["events"][0])


def test_pettingzoo_gives_each_agent_its_events():
    table = env(events=True)
    table.reset(seed=0)
    for _ in range(40):
        assert np.array_equal(table.last()[4]["events"], table.game.events(table.game.to_move))
        table.step(table.game.legal_actions()[0])
    assert all(info["events"].any() for info in table.infos.values())
