"""Architectures and feature groups: adding one of each, and the features' lists."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents import load_policy, play_match
from agents.encoding.groups import GROUPS
from agents.encoding.lists import END, FIRST_PAIR, FeatureGroup, add, empty_lists, open_list
from agents.encoding.side_by_side import in_tiles
from agents.network.gated.design import ALL_FEATURES, ARCHITECTURES, FIRST_FEATURES, Architecture, FeatureDesign
from agents.network.gated.layers import NUM_OUTPUTS, SCORE
from gnak_env import Rules, afterstates
from gnak_env.engine import kernel
from gnak_env.engine.afterstates import DISTINCT
from gnak_env.results import list_turns
from tests.pin import PINS
from tests.support import DATA, any_rules, position, running_games, seeds
from tests.test_release import assert_plays_as_pinned, pinned

NARROW_RUN = PINS / "narrow.safetensors"
ENTRANTS = FeatureGroup(most_active=1)
OUR_ENTRANTS = ENTRANTS.reserve(3)


@ENTRANTS.encodes
@kernel
def _encode(afterstates, first, lists):
    for row in range(len(afterstates)):
        game = afterstates[row]
        add(open_list(lists[row], first), OUR_ENTRANTS + game.entrant[0] + game.entrant[2], 1)


LINEAR = Architecture(
    lambda num_features, hidden, generator: {"sparse": generator.normal(0, 0.01, (num_features, NUM_OUTPUTS))},
    lambda weights, features, layers: layers.sparse(features, weights["sparse"]),
)


def turns_of(games):
    return list_turns(np.array([game.observe(game.to_move) for game in games]), DISTINCT)


def test_a_new_architecture_and_group_train_and_play_and_leave_old_files_alone(gnak, refusal, monkeypatch):
    with monkeypatch.context() as added:
        added.setitem(ARCHITECTURES, "linear", LINEAR)
        added.setitem(GROUPS, "entrants", ENTRANTS)
        design = ["--set", "architecture=linear", "--set", 'features=["board", "entrants", "hand"]']
        assert gnak("train", "--steps", 2000, "--out", "run", "--set", "games=8", *design)[0] == 0
        assert gnak("train", "--resume", "--out", "run", "--steps", 9000)[0] == 0
        policy = load_policy("run")
        assert (policy.design.architecture, policy.design.features) == ("linear", ("board", "entrants", "hand"))
        rows = policy.design.features_of("entrants")
        assert (policy.weights["sparse"] != policy.design.initial_weights(0)["sparse"])[rows, SCORE].all()
        assert play_match(policy, "random", 10).games == 10
        assert_plays_as_pinned(load_policy("champion"), pinned("champion")["choices"])
        assert_plays_as_pinned(load_policy(PINS / "run-td"), pinned("run-td")["choices"])
    assert "newer release: unknown architecture 'linear'" in refusal("evaluate", "run", "greedy")


def test_the_optimisers_moments_go_back_to_their_own_weights_whatever_those_are_named(gnak, monkeypatch):
    def initial_weights(*arguments):
        return LINEAR.initial_weights(*arguments) | {"attention": np.ones(2), "dense": np.full(2, 0.5)}

    def forward(weights, features, layers):
        return LINEAR.forward(weights, features, layers) * weights["attention"] + weights["dense"]

    monkeypatch.setitem(ARCHITECTURES, "attentive", Architecture(initial_weights, forward))
    flags = ["--architecture", "attentive", "--set", "games=2", "--set", "weight_decay=0", "--rules", "max_rounds=2"]
    for run, steps in (("whole", 1000), ("run", 1)):
        assert gnak("train", *flags, "--steps", steps, "--out", run)[0] == 0
    assert gnak("train", "--resume", "--out", "run", "--steps", 1000)[0] == 0
    assert load_policy("run").sha256 == load_policy("whole").sha256


def test_a_stored_run_of_features_version_2_plays_as_it_did():
    policy = load_policy(DATA / "run-v2")
    assert policy.design == FeatureDesign((2,), "gated", (*FIRST_FEATURES, "open"), 2)
    expected = json.loads((DATA / "run-v2/choices.json").read_text())
    assert [policy.act(game) for game in running_games(1, policy.rules, every=20)] == expected


def test_only_the_new_version_of_the_features_knows_that_a_j_can_be_idle():
    def described(version, idle_switch):
        game = position({"prune": [5]}, {"prune": ["2", "J"]}, rules={"idle_switch": idle_switch})
        (listed, *_) = FeatureDesign((2,), features_version=version).encode(turns_of([game]).afterstates)
        return listed[FIRST_PAIR : listed[END]].tolist()

    assert described(1, False) == described(1, True) == described(2, False) != described(2, True)


def test_a_full_list_is_an_error_and_is_never_overwritten():
    lists, afterstates = empty_lists(1, most_active=1), turns_of(running_games(0)[:1]).afterstates[:1]
    ENTRANTS.encode(afterstates, 0, lists)
    with pytest.raises(IndexError, match="most_active"):
        ENTRANTS.encode(afterstates, 100, lists)
    assert lists[0, FIRST_PAIR] == OUR_ENTRANTS


@settings(max_examples=8)
@given(seeds, any_rules)
def test_each_group_keeps_to_its_own_features_and_its_room(seed, rules):
    afterstates = turns_of(running_games(seed, rules, every=3)).afterstates
    for group in GROUPS.values():
        lists = empty_lists(len(afterstates), group.most_active)
        group.encode(in_tiles(afterstates) if group.takes_tiles else afterstates, 0, lists)
        listed = lists[:, FIRST_PAIR::2][np.arange(FIRST_PAIR, lists.shape[1], 2) < lists[:, END, None]]
        assert ((listed >= 0) & (listed < group.size)).all()


@settings(max_examples=10)
@given(st.lists(st.integers(2, 100), min_size=1, max_size=4))
def test_the_fast_scorer_gives_the_score_of_forward(hidden):
    design, turns, generator = (
        FeatureDesign(tuple(hidden), features=ALL_FEATURES),
        turns_of(running_games(1, every=9)),
        np.random.default_rng(0),
    )
    weights = {
        name: generator.normal(0, 0.1, each.shape).astype(np.float32)
        for name, each in design.initial_weights(0).items()
    }
    features = design.encode(turns.afterstates)
    assert design.scorer(weights)(features, turns.rows) == pytest.approx(
        design.forward(weights, features)[:, SCORE], abs=2e-5
    )


@pytest.mark.parametrize("rules", [Rules(pawns=1), Rules(exchange=False), Rules(open_hands=True)])
def test_the_shipped_networks_play_under_the_options_for_research(rules):
    assert play_match("champion", "random", 60, rules=rules).win_rate > 0.75
    assert play_match("search:2", "champion", 2, rules=rules).games == 2


def test_a_network_that_reads_open_hands_needs_them():
    with pytest.raises(ValueError, match="trained with open_hands=True"):
        play_match(DATA / "run-v2", "greedy", rules=Rules(pawns=2))


def test_init_carries_the_weights_over_to_another_board_and_says_so(gnak):
    rules = "track_length=48,gate_offset=2,open_hands=true"
    code, _, error = gnak(
        "train", "--init", "champion", "--rules", rules, "--steps", 1, "--set", "games=2", "--out", "run"
    )
    assert code == 0
    assert "trained with track_length=72, gate_offset=4, carry over, but for the group open" in error
    assert json.loads(gnak("evaluate", "run", "greedy", "--games", 60, "--rules", rules, "--json")[1])["win_rate"] > 0.7
    assert json.loads(Path("run/settings.json").read_text())["settings"]["features"][-1] == "open"


def test_new_narrow_groups_start_at_zero_and_carry_over_in_any_order(gnak):
    def started(run, init, features):
        still = ["--set", "learning_rate=1e-9", "--set", "games=2", "--set", f"features={json.dumps(features)}"]
        assert gnak("train", "--init", init, "--steps", 1, "--out", run, *still)[0] == 0
        return load_policy(run).value(afterstates(views).observations)

    views = np.array([game.observe(game.to_move) for game in running_games(2, every=30)])
    for run, init, features in (("a", "champion", ALL_FEATURES), ("b", NARROW_RUN, ["board", *ALL_FEATURES[:0:-1]])):
        expected = load_policy(init).value(afterstates(views).observations)
        assert started(run, init, features) == pytest.approx(expected, abs=1e-4)


def test_a_stored_network_with_narrow_groups_plays_as_it_did():
    policy = load_policy(NARROW_RUN)
    assert policy.design.features == ALL_FEATURES
    assert_plays_as_pinned(policy, pinned("narrow")["choices"])
