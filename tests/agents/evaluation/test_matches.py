"""Matches, intervals and ratings."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents import PerSeat, load_policy, play_match
from agents.evaluation.chunks import EVENTS, Chunk, play_chunk
from agents.evaluation.match import Protocol
from agents.evaluation.schedules.ratings import bradley_terry, ratings_of
from agents.evaluation.stats.intervals import PAIR_SCORES, variance_removed, win_rate_interval
from agents.evaluation.teams import load_team
from gnak_env import SEATS, Game, Rules
from tests.support import field


@pytest.mark.parametrize("pairs", [25, 100, 1000])
@pytest.mark.parametrize(
    "chances",
    [
        (0.2, 0, 0.6, 0, 0.2),
        (0.05, 0, 0.4, 0, 0.55),
        (0.1, 0.1, 0.5, 0.1, 0.2),
        (0.45, 0, 0.1, 0, 0.45),
        (0.01, 0, 0.14, 0, 0.85),
    ],
)
def test_the_interval_covers_about_95_percent(chances, pairs):
    truth = PAIR_SCORES @ chances
    intervals = np.array(
        [win_rate_interval(counts) for counts in np.random.default_rng(0).multinomial(pairs, chances, 2000)]
    )
    coverage = np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1]))
    assert 0.93 <= coverage <= (0.97 if pairs == 1000 else 0.995)


@given(st.lists(st.integers(0, 10**6), min_size=5, max_size=5).filter(any))
def test_the_interval_has_width_and_holds_the_estimate(counts):
    low, high = win_rate_interval(counts)
    assert 0 <= low < high <= 1
    assert low <= np.average(PAIR_SCORES, weights=counts) <= high


def test_the_interval_is_sensible_at_the_ends():
    assert win_rate_interval([0, 0, 0, 0, 1000]) == pytest.approx((0.9954, 1), abs=2e-4)
    assert win_rate_interval([1000, 0, 0, 0, 0]) == pytest.approx((0, 0.0046), abs=2e-4)


def test_variance_removed_is_zero_for_independent_games_and_all_for_mirrors():
    assert variance_removed([25, 0, 50, 0, 25], cut_off=0) == 0
    assert variance_removed([0, 0, 100, 0, 0], cut_off=0) == 1
    assert variance_removed([0, 0, 0, 0, 100], cut_off=0) is None


def test_a_policy_with_no_chance_in_it_draws_exactly_with_itself():
    assert play_match("greedy", "greedy", 200).win_rate == 0.5
    assert play_match("random", "random", 200).variance_removed < 0.5


def test_a_game_that_is_cut_off_is_half_a_win_and_is_reported():
    match = play_match("greedy", "random", 200, rules=Rules(max_rounds=5))
    assert match.games == match.wins + match.cut_off == 200
    assert 20 < match.cut_off < 180
    assert match.win_rate == (match.wins + match.cut_off / 2) / 200


@pytest.mark.parametrize("teams", [("random", "random"), ("champion+random", "greedy")])
def test_the_result_does_not_depend_on_batch_size_or_threads(teams):
    def outcome(seed=3, **options):
        match = play_match(*teams, 22, seed, **options)
        return match.win_rate, match.interval, match.events.tolist()

    assert outcome() == outcome(batch_size=6) == outcome(batch_size=9, threads=2) != outcome(seed=4)


@pytest.mark.slow
def test_memory_stays_flat_as_games_grow_tenfold():
    def peak(games):
        tracemalloc.start()
        play_match("greedy", "random", games, rules=Rules(max_rounds=1), batch_size=500)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(2)
    assert peak(20_000) < 1.2 * peak(2000)


def test_the_counts_match_a_replay_of_the_games():
    played = play_chunk(
        load_team("random+greedy"), load_team("greedy+random", 1), Chunk(0, Rules(), np.arange(6), True)
    )
    assert played["seed"][0] == played["seed"][1] != played["seed"][2]
    for index, actions in enumerate(map(bytes.fromhex, played["actions"])):
        game, counts = Game(int(played["seed"][index])), {seat: dict.fromkeys(EVENTS, 0) for seat in SEATS}
        for action in actions:
            move = game.preview(action)
            own = counts[move.seat]
            own["decisions"] += 1
            own["forced_discards"] += move.kind == "discard"
            own["extra_laps"] += move.extra_lap
            for victim, _ in move.eaten:
                is_own = (SEATS.index(victim) - SEATS.index(move.seat)) % 2 == 0
                own["own_pawns_eaten" if is_own else "pawns_eaten"] += 1
                counts[victim]["pawns_lost"] += not is_own
            game.step(action)
        places = ["prune", "rose", "blanc", "gris"] if index % 2 == 0 else ["blanc", "gris", "prune", "rose"]
        assert played["events"][index].tolist() == [list(counts[seat].values()) for seat in places]
        assert game.winner == SEATS[played["winner"][index]]


def test_an_object_gets_neither_the_hidden_cards_nor_the_coming_deals():
    class Spy:
        def __init__(self):
            self.games = []

        def act(self, game):
            self.games.append(game.clone())
            return game.legal_actions()[0]

    spy = Spy()
    played = play_chunk(
        load_team(PerSeat(lambda: spy)), load_team("greedy"), Chunk(0, Rules(max_rounds=1), np.arange(2), True)
    )
    game, compared = Game(int(played["seed"][0]), Rules(max_rounds=1)), 0
    for action in bytes.fromhex(played["actions"][0]):
        if game.to_move in ("prune", "rose"):
            shown = next(
                each for each in spy.games if np.array_equal(each.observe(game.to_move), game.observe(game.to_move))
            )
            assert shown.seed != game.seed
            if field(game.observe("prune"), "fours_left"):
                assert shown.to_position()["deck"] != game.to_position()["deck"]
                compared += 1
        game.step(action)
    assert compared > 5


def test_a_function_may_scribble_on_what_it_is_given():
    greedy = load_policy("greedy")

    def untidy(observations, masks):
        actions = greedy(observations, masks)
        observations[:], masks[:] = 0, True
        return actions.tolist()

    assert play_match(untidy, "greedy", 20).win_rate == 0.5


def test_bradley_terry_recovers_known_strengths():
    strengths = np.array([1.0, 0.0, -2.5, 6.0])
    wins = 1000 / (1 + np.exp(strengths[None] - strengths[:, None])) * (1 - np.eye(4))
    assert bradley_terry(wins, anchor=1) == pytest.approx(strengths)


def test_a_rating_interval_agrees_with_the_match_interval():
    protocol = Protocol(1200)
    match = protocol.play(*protocol.load_teams(["greedy+random", "random"]))
    rating, anchor = ratings_of(["pair", "random"], [(0, 1)], 1, 0, [match])["ratings"]
    assert anchor == {"name": "random", "elo": 0, "interval": [0, 0]}
    as_win_rates = [1 / (1 + 10 ** (-elo / 400)) for elo in (rating["elo"], *rating["interval"])]
    assert as_win_rates == pytest.approx([match.win_rate, *match.interval], abs=0.005)


def test_copies_of_a_network_play_as_they_would_apart_and_each_team_has_its_time():
    champion = load_policy("champion")
    together = play_match("champion", "champion", 6)
    apart = play_match("champion", lambda views, masks: champion(views, masks), 6)
    assert np.array_equal(together.events, apart.events)
    assert (together.seconds > 0).all()


def test_a_network_that_was_changed_after_loading_is_no_copy():
    changed = load_policy("champion")
    changed.weights["sparse"] = -changed.weights["sparse"]
    assert play_match("champion", changed, 6).win_rate == 1
