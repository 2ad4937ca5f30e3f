"""Comparisons over seeds, sequential matches, the suite, and the analysis of mistakes."""

import csv
import json
import shlex
from pathlib import Path

import numpy as np
import pytest

import agents
from agents.cli import make_parser
from agents.evaluation.comparison.means import margin
from agents.evaluation.schedules.suite import SUITES
from agents.evaluation.stats import sequential
from gnak_env import Record, read_records
from tests.support import DATA, action_of, position


def simulated(generator, runs, deals, spread, luck):
    """A group whose true mean is a half: each run has a strength, and each deal a luck that all the runs share."""
    return generator.binomial(2, (0.5 + generator.normal(0, spread, (runs, 1)) + luck).clip(0, 1), (runs, deals)) / 2


@pytest.mark.parametrize("runs", [3, 5, 10])
@pytest.mark.parametrize(("spread", "of_deals"), [(0.03, 0.05), (0.005, 0.2), (0.02, 0.2)])
def test_the_intervals_cover_seeds_and_deals(runs, spread, of_deals):
    generator, covered = np.random.default_rng(runs), []
    for _ in range(600):
        luck = generator.normal(0, of_deals, 200)
        first, second = (simulated(generator, runs, 200, spread * each, luck) for each in (1, 2))
        covered.append(
            [abs(first.mean() - 0.5) <= margin(first), abs(first.mean() - second.mean()) <= margin(first, second)]
        )
    assert ((np.mean(covered, axis=0) >= 0.93) & (np.mean(covered, axis=0) <= 0.995)).all()


def test_runs_that_agree_by_chance_keep_the_uncertainty_of_their_games():
    generator, scores = np.random.default_rng(0), np.repeat([0, 0.5, 1], [250, 500, 250])
    runs = np.array([generator.permutation(scores) for _ in range(3)])
    assert margin(runs) == pytest.approx(1.96 * runs.std() / runs.size**0.5, rel=0.05)


def test_compare_expands_patterns_and_writes_files_in_which_names_stay_text(gnak, make_run):
    for seed in range(2):
        make_run(f"runs/td-{seed}", seed)
    name = r"@a_b & 100% \input{x} $^"
    command = (
        "compare",
        "td=runs/td-*",
        f"{name}=greedy,heuristic,partner-timid+partner-wary",
        "r=random",
        "--games",
        40,
    )
    command += "--against", "greedy", "--against", "random", "--report", "paper"
    results = json.loads(gnak(*command, "--json")[1])
    rates = [
        [match["win_rate"] for match in results["matches"] if match["first"] == run] for run in ("runs/td-0", "random")
    ]
    td, rules, random = results["groups"]
    assert (td["mean"], random["mean"]) == pytest.approx(np.mean(rates, axis=1))
    assert [run["name"] for run in td["runs"]] == ["runs/td-0", "runs/td-1"]
    assert all(group["interval"][0] < group["mean"] < group["interval"][1] for group in results["groups"])
    assert results["pairs"][2]["difference"] == pytest.approx(rules["mean"] - random["mean"])
    assert results["pairs"][2]["probability_of_improvement"] == 1

    assert "r has too few seeds: with one run" in gnak(*command)[1]
    assert r"@a\_b \& 100\% \textbackslash{}input\{x\} \$\textasciicircum{}" in Path("paper/results.tex").read_text()
    assert f"'{name}" in [row["group"] for row in csv.DictReader(Path("paper/results.csv").read_text().splitlines())]
    assert "chance of improvement" in Path("paper/index.html").read_text()
    assert [Path("paper", file).read_bytes()[1:4] for file in ("curves.pdf", "curves.png")] == [b"PDF", b"PNG"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["compare", "greedy"], "NAME=POLICY"),
        (["compare", "a=greedy", "a=random"], "two groups"),
        (["compare", "a=runs/*"], "nothing matches"),
        (["compare", "a=greedy", "--report", "."], "results.tex, which is not from a report"),
        (["evaluate", "greedy", "--sequential"], "exactly two"),
        (["evaluate", "greedy", "--suite", "v9"], "unknown suite"),
        (["evaluate", "greedy", "--suite", "v1", "--seed", 0], "its own seed"),
        (["evaluate", "greedy", "--suite", "v1", "--rules", "pawns=1"], "its own rules"),
        (["evaluate", "greedy+random", "--suite", "v1"], "single policy"),
        (["evaluate", "greedy", "greedy", "--cross-play"], "named twice"),
        (["analyse", DATA / "records-v1.jsonl", "--policy", "greedy"], "no chances of winning"),
        (["analyse", "results.tex"], "line 1"),
    ],
)
def test_a_mistake_is_one_line(refusal, arguments, cause):
    Path("results.tex").write_text("my own table")
    assert cause in refusal(*arguments)


def stops(chances, pairs, trials):
    generator = np.random.default_rng(0)
    for outcomes in generator.choice(5, (trials, pairs), p=chances):
        yield np.bincount(outcomes[: sequential.pairs_until_known(np.zeros(5, int), outcomes)], minlength=5)


@pytest.mark.parametrize("chances", [(0.25, 0, 0.5, 0, 0.25), (0.5, 0, 0, 0, 0.5), (0.1, 0.1, 0.6, 0.1, 0.1)])
def test_equal_policies_get_a_verdict_at_most_5_percent_of_the_time(chances):
    assert 0 < np.mean([sequential.verdict(counts) != "undecided" for counts in stops(chances, 2000, 600)]) <= 0.05


def test_an_edge_of_60_percent_is_settled_within_600_games_and_the_interval_holds_after_stopping():
    ends = list(stops((0.16, 0, 0.48, 0, 0.36), 2000, 300))
    assert np.mean([2 * counts.sum() <= 600 and sequential.verdict(counts) == "first" for counts in ends]) > 0.8
    intervals = np.array([sequential.anytime_interval(counts) for counts in ends])
    assert np.mean((intervals[:, 0] <= 0.6) & (intervals[:, 1] >= 0.6)) >= 0.95
    assert (intervals[:, 0] > 0.4999).all()


def test_a_sequential_match_stops_at_the_same_game_in_any_batch(tmp_path):
    def outcome(first, second, **options):
        results = agents.evaluate(first, second, sequential=True, games=400, record=tmp_path / "games.jsonl", **options)
        assert len(list(read_records(tmp_path / "games.jsonl"))) == results["games"]
        return [results[key] for key in ("verdict", "games", "win_rate", "interval")]

    verdict, games, *_ = whole = outcome("greedy", "heuristic")
    assert (verdict, games < 200) == ("second", True)
    assert (
        whole
        == outcome("greedy", "heuristic", batch_size=6, threads=1)
        == outcome("greedy", "heuristic", batch_size=14)
    )
    assert outcome("greedy", "greedy", distinct_deals=False)[:2] == ["undecided", 400]


def test_the_suite_has_two_tracks_on_frozen_deals_and_writes_one_file(gnak):
    results = json.loads(gnak("evaluate", "greedy", "--suite", "V1", "--games", 8, "--json", "--csv", "games.csv")[1])
    assert json.loads(Path("suite-v1.json").read_text()) == results
    team, stranger = results["tracks"].values()
    assert [match["second"] for match in team["matches"]] == ["random", "greedy", "heuristic", "champion"]
    assert [match["first"] for match in stranger["matches"]] == [f"greedy+{name}" for name in SUITES["v1"].strangers]
    assert team["score"] == pytest.approx(np.mean([match["win_rate"] for match in team["matches"]]))
    assert team["interval"][0] < team["score"] < team["interval"][1]

    stored = json.loads((DATA / "suite-v1.json").read_text())
    assert [match["win_rate"] for match in team["matches"][:3]] == [m["win_rate"] for m in stored["matches"][:3]]
    assert (results["seed"], results["teams"]) == (stored["seed"], stored["teams"])
    out = gnak("evaluate", "greedy", "--suite", "v1", "--games", 2, "--report", "report")[1]
    for text in (out, Path("report/index.html").read_text()):
        assert "not the standard score" in text
        assert "its best response" in text
    assert Path("suite-v1-2.json").exists()


def test_the_analysis_ranks_the_ladder_in_order(gnak):
    gnak("evaluate", "champion-3", "heuristic", "greedy", "random", "--games", 20, "--record", "games.jsonl")
    players = json.loads(gnak("analyse", "games.jsonl", "--json")[1])["players"]
    assert [player["name"] for player in players] == ["champion-3", "heuristic", "greedy", "random"]
    assert players[0]["loss_per_game"] == pytest.approx(0, abs=1e-5)
    assert all(sum(each["loss_by_kind"].values()) == pytest.approx(each["loss_per_game"]) for each in players)
    assert all(loss > 0 for loss in players[2]["loss_by_kind"].values())


def test_the_analysis_finds_a_missed_win_and_judges_only_what_the_mover_knew(gnak):
    home, analyses = ["home4", "home3", "home2"], []
    for hidden in (["A", "3"], ["J", "7"]):
        pawns = {"blanc": [*home, 7], "gris": [*home, "home1"], "rose": [29, 44]}
        game = position(pawns, {"blanc": ["2", "8"], "rose": hidden}, "blanc")
        record = Record(0, [action_of(game, "2:")], players={"blanc": "me", "gris": "me"}, position=game.to_position())
        Path("my games.jsonl").write_text(record.to_json())
        analyses.append(json.loads(gnak("analyse", "my games.jsonl", "--json")[1])["players"][-1])
    assert analyses[0] == analyses[1]
    (worst,) = analyses[0]["worst"]
    assert worst["loss"] == pytest.approx(1 - agents.load_policy("champion-3").rate(game)[record.actions[0]])
    assert (worst["played"][0], worst["best"][0]) == ("2", "8")
    command = make_parser().parse_args(shlex.split(worst["command"])[1:])
    assert (command.file, command.game, command.move) == (Path("my games.jsonl"), 1, 1)
    assert command.policy == ["champion-3"]
    words = gnak("analyse", "my games.jsonl")[1]
    assert "always looks perfect to itself" in words
    assert "The worst moves of me, as champion-3 sees them" in words
