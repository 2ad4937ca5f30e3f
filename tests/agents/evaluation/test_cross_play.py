"""Policies beside each other: the cross-play gap, and partners in a comparison."""

import csv
import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest

import agents
from agents.evaluation.schedules.cross_play import gap, gap_margin
from gnak_env import Rules

QUICK = {"games": 40, "rules": Rules(pawns=1, track_length=48), "seed": 3}
THREE = ("greedy", "heuristic", "random")
RUN = Path(__file__).parents[2] / "data" / "run-mappo"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_matrix_holds_each_pair_and_the_gap_is_the_diagonal_less_the_rest():
    results = agents.evaluate(*THREE, cross_play=True, **QUICK)
    found, rates = results["cross_play"], {match["first"]: match["win_rate"] for match in results["matches"]}
    assert found["policies"] == [*THREE]
    for row, column in itertools.combinations_with_replacement(range(3), 2):
        assert found["matrix"][row][column] == found["matrix"][column][row] == rates[f"{THREE[row]}+{THREE[column]}"]
    own = sum(rates[f"{name}+{name}"] for name in THREE)
    assert found["gap"] == pytest.approx(own / 3 - (sum(rates.values()) - own) / 3)
    assert found["interval"][0] < found["gap"] < found["interval"][1]


def test_too_few_policies_give_no_interval():
    one, two = (agents.evaluate(*THREE[:count], cross_play=True, **QUICK)["cross_play"] for count in (1, 2))
    assert one["gap"] is one["interval"] is two["interval"] is None
    assert two["gap"] == pytest.approx(np.trace(two["matrix"]) / 2 - two["matrix"][0][1])


@pytest.mark.parametrize("policies", [3, 5, 10])
@pytest.mark.parametrize(("of_policies", "of_pairs"), [(0, 0), (0.05, 0), (0, 0.04), (0.04, 0.03)])
def test_the_interval_covers_the_true_gap(policies, of_policies, of_pairs):
    generator, truth, trials, deals = np.random.default_rng(policies), 0.1, 400, 100
    covered, margins, errors = 0, [], []
    for _ in range(trials):
        strength, reliance = generator.normal(0, 0.03, policies), generator.normal(0, of_policies, policies)
        fit = generator.normal(0, of_pairs, (policies, policies))
        means = 0.45 + strength + strength[:, None] + fit + np.diag(truth + reliance)
        chances = np.clip(means[..., None] + generator.uniform(-0.15, 0.15, deals), 0, 1)
        scores = generator.binomial(2, chances) / 2
        scores = np.where(np.tri(policies, dtype=bool)[..., None], scores, scores.swapaxes(0, 1))
        errors.append(gap(scores).mean() - truth), margins.append(gap_margin(scores))
        covered += abs(errors[-1]) <= margins[-1]
    assert covered / trials >= 0.93
    assert np.mean(margins) < {3: 7, 5: 4.2, 10: 3.2}[policies] * np.std(errors)  # and not by being boundless


def test_the_report_has_the_matrix_as_a_figure_and_as_latex_and_spares_a_users_figure():
    found = agents.evaluate(*THREE, cross_play=True, report="paper", **QUICK)["cross_play"]
    assert Path("paper/matrix.pdf").read_bytes().startswith(b"%PDF")
    latex = Path("paper/results.tex").read_text()
    assert all(f"{100 * rate:.1f}\\%" in latex for rate in [*np.ravel(found["matrix"]), found["gap"]])
    agents.evaluate("greedy", "random", report="paper", **QUICK)
    assert {path.name for path in Path("paper").iterdir()} == {"index.html", "results.json"}
    Path("paper/matrix.pdf").write_text("mine")
    with pytest.raises(ValueError, match=r"would overwrite .*matrix\.pdf"):
        agents.evaluate(*THREE, cross_play=True, report="paper", **QUICK)
    assert Path("paper/matrix.pdf").read_text() == "mine"


def test_a_copy_of_a_policy_is_no_stranger():
    shutil.copytree(RUN, "a"), shutil.copytree(RUN, "b")
    with pytest.raises(ValueError, match="the same policy"):
        agents.evaluate("a", "b", "greedy", cross_play=True, games=2)


def test_a_partner_is_left_out_of_its_group():
    results = agents.compare({"rules": ["greedy", "heuristic"]}, "random", partner="greedy", **QUICK)
    assert results["left_out"] == ["greedy"]
    assert [match["first"] for match in results["matches"]] == ["heuristic+greedy"]
    assert results["groups"][0]["mean"] == results["matches"][0]["win_rate"]
    with pytest.raises(ValueError, match="--cross-play"):
        agents.compare({"rules": ["greedy", "heuristic"]}, "random", partner=["heuristic", "greedy"], **QUICK)


def test_teams_that_share_a_run_are_no_seeds():
    shutil.copytree(RUN, "a")
    for group in (["a+greedy", "heuristic+a"], ["a", "a+greedy"], ["greedy+random", "heuristic+random", "greedy"]):
        with pytest.raises(ValueError, match=r"share .*, so they are not two seeds"):
            agents.compare({"teams": group}, "random", games=2)
    beside_one = agents.compare({"teams": ["greedy+random", "heuristic+random"]}, "random", **QUICK)
    assert len(beside_one["groups"][0]["runs"]) == 2


def test_every_table_names_the_partner(gnak):
    _, printed, _ = gnak("compare", "a=greedy", "b=random", "--partner", "partner-timid", "--games", 2, "--report", "p")
    assert all("partner-timid" in table for table in printed.split("\n\n")[1:])
    tabulars = Path("p/results.tex").read_text().split("\\begin{tabular}")[1:]
    assert ["partner-timid" in tabular for tabular in tabulars] == [True, True]
    with open("p/results.csv", newline="") as file:
        assert {row["partner"] for row in csv.DictReader(file)} == {"partner-timid"}
