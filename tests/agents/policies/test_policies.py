import hashlib

import numpy as np
import pytest
from hypothesis import given, settings

from agents import AfterstatePolicy, Search, evaluate, load_policy, play_match
from agents.loading.names import BUILT_IN, NETWORKS, is_built_in
from agents.policies.partners import STYLES
from gnak_env import Game, GameBatch, Rules, TeamEnv
from tests.support import any_rules, position, random_play, running_games, seeds

LADDER = ["random", "greedy", "heuristic", "champion", "champion-2", "champion-3", "search:4", "search-2:4"]
HOME = ["home4", "home3", "home2"]
FULL_HANDS = {seat: ["2", "3", "5", "6"] for seat in ("blanc", "rose", "gris")}


def choice(name, game):
    return game.describe(load_policy(name).act(game))


@pytest.mark.parametrize("name", LADDER)
def test_a_policy_decides_the_same_whatever_the_hidden_cards(name):
    for game in running_games(3, every=25):
        action = load_policy(name, seed=1).act(game)
        assert action in game.legal_actions()
        assert load_policy(name, seed=1).act(game.resample(game.to_move, seed=9)) == action


@pytest.mark.parametrize("name", LADDER)
def test_a_row_is_decided_the_same_in_any_batch(name):
    batch, policy = GameBatch(24), load_policy(name)
    for _ in range(200):
        batch.step(batch.random_actions())
    views = batch.observations, batch.masks, batch.decision_seeds()
    alone = [policy.act_batch(*(array[row : row + 1] for array in views))[0] for row in range(24)]
    assert policy.act_batch(*views).tolist() == alone


@pytest.mark.parametrize("name", [*LADDER, "partner-novice", "afterstates"])
def test_a_policy_keeps_to_its_mask(name):
    lead = AfterstatePolicy(lambda observations: observations[:, :16] @ np.repeat([1, -1, 1, -1], 4))
    batch, policy = GameBatch(200), lead if name == "afterstates" else load_policy(name)
    for _ in range(100):
        batch.step(batch.random_actions())
    choices = batch.masks.sum(axis=1) > 1
    views, legal, seeds = batch.observations[choices], batch.masks[choices], batch.decision_seeds()[choices]
    rows, best, masks = np.arange(len(views)), policy.act_batch(views, legal, seeds), np.ones_like(legal)
    masks[rows, best] = False
    actions = policy.act_batch(views, masks, seeds)
    assert (legal & masks)[rows, actions].all()
    if name in ("heuristic", "champion", "afterstates"):
        ratings = np.where(masks, policy.rate_batch(views), -np.inf)
        assert ratings[rows, actions] == pytest.approx(ratings.max(axis=1), abs=1e-5)
    for barring in (~legal[3], False):
        masks[3] = barring
        with pytest.raises(ValueError, match="mask 3 allows no legal action"):
            policy.act_batch(views, masks, seeds)


def test_search_tries_the_moves_that_its_mask_leaves():
    """With one move barred, it must sometimes overrule its network among the rest."""
    batch, champion, search = GameBatch(100), load_policy("champion"), load_policy("search:8")
    for _ in range(100):
        batch.step(batch.random_actions())
    views, masks = (array[batch.masks.sum(axis=1) > 3] for array in (batch.observations, batch.masks))
    seeds = np.arange(len(views))
    masks[seeds, search.act_batch(views, masks, seeds)] = False
    assert 0 < np.mean(search.act_batch(views, masks, seeds) != champion(views, masks)) < 0.6


def test_built_in_policies_that_differ_have_different_hashes():
    names = [*BUILT_IN, *STYLES, "search:4", "search@champion-2", "greedy+random", "random+greedy"]
    assert len({load_policy(name).sha256 for name in names} - {None}) == len(names)
    assert load_policy("search", seed=1).sha256 == Search("champion", worlds=32).sha256
    assert load_policy(NETWORKS["champion"]).sha256 == hashlib.sha256(NETWORKS["champion"].read_bytes()).hexdigest()


@pytest.mark.parametrize("name", ["champion-3", "Greedy", "partner-timid"])
def test_a_run_does_not_take_the_place_of_a_built_in_name(name, make_run, tmp_path, monkeypatch):
    built_in, run = load_policy(name).sha256, load_policy(make_run(name)).sha256
    monkeypatch.chdir(tmp_path)
    with pytest.warns(UserWarning, match=f"write ./{name}"):
        assert load_policy(name).sha256 == built_in
    assert load_policy(f"./{name}").sha256 == run != built_in
    assert not is_built_in(f"search@./{name}")
    assert is_built_in("search:2@Champion-3")


@pytest.mark.parametrize(
    ("team", "culprit"),
    [("greedy+champion", "champion"), ("search:2+greedy", "search:2"), ("random+champion-2", "champion-2")],
)
def test_a_refusal_names_the_policy_at_fault(team, culprit):
    rules = Rules(48)
    for enter in (
        lambda: play_match(team, "random", rules=rules),
        lambda: TeamEnv(partner=load_policy(team), rules=rules),
    ):
        with pytest.raises(ValueError, match=f"^(the policy )?{culprit} .*track_length=48"):
            enter()


@settings(max_examples=10)
@given(seeds, any_rules)
def test_the_rule_based_policies_play_legally_under_any_rules(seed, rules):
    assert play_match("heuristic+greedy", "random", games=4, seed=seed, rules=rules).games == 4


@pytest.mark.parametrize("name", LADDER[1:5])
def test_the_best_rated_action_is_the_one_played(name):
    policy = load_policy(name)
    for game in running_games(5, every=10):
        ratings = policy.rate(game)
        assert list(ratings) == game.legal_actions()
        assert ratings[policy.act(game)] == max(ratings.values())


@pytest.mark.parametrize(
    ("stronger", "weaker", "games", "at_least"),
    [
        ("greedy", "random", 2000, 0.995),
        ("heuristic", "greedy", 600, 0.67),
        ("champion", "heuristic", 300, 0.72),
        ("champion-2", "heuristic", 300, 0.8),
        ("champion-3", "champion", 2000, 0.53),
    ],
)
def test_each_rung_beats_a_lower_one(stronger, weaker, games, at_least):
    assert play_match(stronger, weaker, games, seed=77).win_rate >= at_least


@pytest.mark.slow
@pytest.mark.parametrize(("newer", "older"), [("champion-2", "champion"), ("champion-3", "champion-2")])
def test_each_champion_is_shown_to_be_stronger_than_the_last(newer, older):
    match = evaluate(newer, older, games=20_000, seed=77, sequential=True)["matches"][0]
    assert match["verdict"] == "first"


def test_random_varies_with_its_seed_and_between_calls():
    game = position({"prune": [5, 30]}, {"prune": ["A", "7", "K"]})
    runs = [[policy.act(game) for _ in range(300)] for policy in (load_policy("random", seed) for seed in (0, 0, 1))]
    assert runs[0] == runs[1] != runs[2]
    assert set(runs[0]) == set(game.legal_actions())


@pytest.mark.parametrize("name", ["greedy", "heuristic"])
class TestGoodSense:
    def test_it_enters(self, name):
        assert "enter" in choice(name, position({"prune": [30]}, {"prune": ["K"]}))

    def test_it_goes_home(self, name):
        assert "home" in choice(name, position({"prune": [66, 30]}, {"prune": ["6"]}))

    def test_it_eats(self, name):
        assert "eating gris" in choice(name, position({"prune": [40, 10], "gris": [43]}, {"prune": ["3"]}))

    def test_it_gives_an_entry_card_only_when_the_partner_needs_one(self, name):
        hands = {**FULL_HANDS, "prune": ["K", "9", "8", "2"]}
        assert "K" in choice(name, position({"prune": [20]}, hands, phase="exchange"))
        assert "K" not in choice(name, position({"rose": [20]}, hands, phase="exchange"))


def test_greedy_keeps_a_strong_card():
    assert choice("greedy", position({"prune": [30]}, {"prune": ["7", "6"]})).startswith("6")


def test_the_heuristic_plans_its_hand_and_packs_the_lane():
    game = position({"prune": [64]}, {"prune": ["5", "3"]})
    for _ in range(2):
        game.step(load_policy("heuristic").act(game))
    assert "home4" in game.to_position()["pawns"]["prune"]
    assert "on 30" in choice("heuristic", position({"prune": [66, 30]}, {"prune": ["10"]}))  # no extra lap


def test_the_heuristic_runs_from_danger():
    game = position({"prune": [50, 25], "blanc": [45]}, {"prune": ["Q"], "blanc": ["2", "3", "5", "6"]})
    assert "on 50" in choice("heuristic", game)


@pytest.mark.parametrize("name", LADDER[2:])
def test_a_strong_policy_finds_a_win_inside_a_7(name):
    game, policy = position({"prune": [*HOME, 66], "rose": [*HOME, 29]}, {"prune": ["7", "9"]}), load_policy(name)
    while game.to_move == "prune":
        game.step(policy.act(game))
    assert game.winner == "prune"


@pytest.mark.parametrize(("name", "most_bytes"), [("champion", 5e6), ("champion-2", 8e6), ("champion-3", 5e6)])
def test_a_champion_is_small_and_refuses_another_board(name, most_bytes):
    assert NETWORKS[name].stat().st_size < most_bytes
    assert is_built_in(name)
    assert is_built_in(f"search:8@{name}")
    with pytest.raises(ValueError, match="trained with track_length=72"):
        load_policy(name).act(Game(rules=Rules(64)))
    with pytest.raises(ValueError, match="gate_offset=2"):
        play_match("search", "greedy", rules=Rules(gate_offset=2))


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("gredy", "did you mean 'greedy'"),
        ("search:0", "worlds"),
        ("no.py:f", "no file"),
        ("no.where:f", "no"),
        (3, "name"),
    ],
)
def test_an_unknown_policy_is_named(spec, cause):
    with pytest.raises(ValueError, match=cause):
        load_policy(spec)


@pytest.mark.parametrize("name", LADDER)
def test_a_policy_refuses_a_finished_game_and_bad_batches(name):
    *_, over = random_play(0)
    policy, batch = load_policy(name.upper()), GameBatch(2)
    for call, cause in [
        (lambda: policy.act(over), "over"),
        (lambda: policy(batch.observations, batch.masks[:1]), "masks"),
        (lambda: policy(np.full_like(batch.observations, 99), batch.masks), "observation 0"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
