"""Statistics count each run, each deal and each game once."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import agents
from agents.evaluation.comparison.means import compare_groups
from agents.evaluation.match import MatchResult
from agents.evaluation.mistakes import analyse
from agents.evaluation.stats.intervals import mean_interval, ratio_margin, students_t
from agents.network.files import save_tensors
from gnak_env import Rules, read_records

MINE = """
def load(argument):
    return lambda observations, masks: masks.argmax(axis=1)

def other(observations, masks):
    return masks.argmax(axis=1)
"""
SHORT = ["--games", 2, "--rules", "max_rounds=1"]


@pytest.fixture
def runs(gnak, make_run):
    network = agents.load_policy(make_run("a"))
    make_run("b", 1)
    shutil.copytree("a", "copy")
    Path("latest").symlink_to("a")
    header = network.design.header(network.weights)
    save_tensors(Path("saved.safetensors"), network.weights, network.rules, header, {"note": "another header"})
    for name, text in {"mine.py": MINE, "0.pt": "0", "copy.pt": "0", "1.pt": "1"}.items():
        Path(name).write_text(text)


@pytest.mark.parametrize(
    "groups",
    [
        "g=a,b,a",
        "g=a,b,copy",
        "g=a,latest",
        "g=a,a/weights.safetensors",
        "g=a,saved.safetensors",
        "g=a,b h=copy",
        "g=a+b,b+copy",
        "g=search@a,search@copy",
        "g=random,random",
        "g=mine.py:load@*.pt",
        "g=b --against a --against latest",
    ],
)
def test_one_policy_is_never_taken_for_two_seeds(runs, refusal, groups):
    assert "are the same policy" in refusal("compare", *groups.split(), *SHORT)


@pytest.mark.parametrize(
    "groups",
    [
        "g=a,b h=search:1@a,search:1@b i=search:2@a --against a",
        "g=mine.py:load@0.pt,mine.py:load@1.pt,mine.py:load@7,mine.py:load@8,mine.py:other",
        "g=champion,partner-wary,partner-timid h=a+b i=a+greedy",
    ],
)
def test_policies_that_share_a_file_are_not_the_same(runs, gnak, groups):
    assert gnak("compare", *groups.split(), *SHORT)[0] == 0


def test_two_stages_of_one_run_are_not_two_seeds(make_run, gnak, refusal):
    early, late = make_run("early"), make_run("late", 1)
    stored = json.loads((early / "settings.json").read_text())
    stored["settings"]["steps"] = 10
    (late / "settings.json").write_text(json.dumps(stored))
    assert "with the same seed" in refusal("compare", "g=early,late", *SHORT)
    assert gnak("compare", "g=early", "h=late", "--against", "early", "--against", "late", *SHORT)[0] == 0


def test_weights_that_are_read_only_in_play_tell_two_copies_of_a_script_apart_once_they_are_named(gnak, refusal):
    late = "def act(views, masks):\n    open(__file__ + '.weights').close()\n    return masks.argmax(axis=1)"
    for folder, weights in {"v1": "1", "v2": "2", "copy": "1"}.items():
        Path(folder).mkdir()
        Path(folder, "enter.py").write_text(f"{late}\ndef load(weights):\n    return act")
        Path(folder, "enter.py.weights").write_text(weights)
    v1, v2, copy = (f"{folder}/enter.py:load@{folder}/enter.py.weights" for folder in ("v1", "v2", "copy"))
    assert gnak("compare", f"g={v1},{v2}", *SHORT)[0] == 0
    assert "are the same policy" in refusal("compare", f"g={v1},{copy}", *SHORT)
    assert "name them after @" in refusal("compare", "g=v1/enter.py:act,v2/enter.py:act", *SHORT)


def match_with(wins, games=1000):
    match = MatchResult(None, None)
    match.wins, match.losses = wins, games - wins
    match.group_games[: games // 2], match.group_scores[: games // 2] = 2, 2 * wins / games
    return match


@given(st.integers(0, 500), st.integers(0, 500), st.integers(0, 500))
def test_runs_with_as_many_wins_are_exactly_equal(first, second, moved):
    groups = {"a": (first + moved, second), "b": (first, second + moved)}
    (pair,) = compare_groups({name: {"run": [*map(match_with, wins)]} for name, wins in groups.items()})["pairs"]
    assert (pair["difference"], pair["probability_of_improvement"]) == (0, 0.5)


def test_deals_weigh_alike_when_their_groups_differ_in_size():
    match = agents.play_match("random", "greedy+random", 3000, rules=Rules(pawns=1, track_length=48))
    assert match.by_deals.mean() == pytest.approx(match.win_rate, abs=1e-12)
    assert mean_interval(match.win_rate, match.by_deals) == pytest.approx(match.interval, abs=0.002)


@pytest.mark.parametrize("freedom", [1, 2, 3, 9, 40, 41, 999, 10**8])
def test_students_t_is_scipys(freedom):
    assert students_t(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-5)


@pytest.mark.parametrize("clusters", [2, 100])
def test_the_margin_of_clusters_of_unequal_size_covers_their_mean(clusters):
    generator, covered = np.random.default_rng(0), []
    for _ in range(1000):
        sizes = generator.integers(1, 9, clusters)
        totals = sizes * generator.normal(size=clusters) + generator.normal(0, sizes**0.5)
        covered.append(abs(totals.sum() / sizes.sum()) <= ratio_margin(totals, sizes))
    assert 0.93 <= np.mean(covered) <= 0.97


def figures(records):
    return {player.pop("name"): player for player in analyse(agents.load_policy("champion"), records, 3)}


def recorded(folder, *policies):
    agents.evaluate(*policies, games=8, rules=Rules(pawns=1), record=folder / "games.jsonl")
    return list(read_records(folder / "games.jsonl"))


def test_a_game_that_comes_again_changes_no_figure_of_an_analysis(tmp_path):
    with pytest.warns(UserWarning, match="every game twice"):
        records = recorded(tmp_path, "greedy", "greedy")
    twice, once = figures(records)["greedy"], figures(records[::2])["greedy"]
    assert [move["loss"] for move in twice.pop("worst")] == [move["loss"] for move in once.pop("worst")]
    assert twice == once
    assert once["games"] == 4

    sides = [dict(zip(records[0].players, names, strict=True)) for names in ("abab", "baba")]
    twins = figures([replace(record, players=sides[number % 2]) for number, record in enumerate(records)])
    for twin in twins.values():  # each has made every decision, once
        assert twin["decisions"] == once["decisions"]
        assert twin["interval"] == pytest.approx(once["interval"])


def test_the_deal_is_the_unit_of_an_analysis(tmp_path, gnak):
    records = recorded(tmp_path, "greedy", "heuristic")
    losses = [figures(records[first : first + 2])["greedy"]["loss_per_game"] for first in range(0, 8, 2)]
    players = json.loads(gnak("analyse", "games.jsonl", "--policy", "champion", "--json")[1])["players"]
    (greedy,) = (player for player in players if player["name"] == "greedy")
    assert (greedy["games"], greedy["deals"]) == (8, 4)
    assert greedy["interval"][1] == pytest.approx(np.mean(losses) + 3.182446 * np.std(losses, ddof=1) / 2)
    assert figures(records[:2])["greedy"]["interval"] is None
