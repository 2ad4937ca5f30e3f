"""Any method's curve, a comparison beside partners or on the suite, and its page."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import agents
from agents.evaluation.reports.page import report_files
from gnak_env import Rules
from tests.agents.web.chromium import find_chromium
from tests.gnak_env.test_starts import BLANC_WINS
from tests.support import DATA

SMALL = {"rules": Rules(pawns=1, track_length=48), "games": 40}


@pytest.fixture
def save(gnak):
    """Saves a network of its own under each name."""
    network, seeds = agents.load_policy(DATA / "run-v1"), iter(range(100))
    network.rules = SMALL["rules"]

    def save_all(*names):
        for path in map(Path, names):
            path.parent.mkdir(parents=True, exist_ok=True)
            network.weights = network.design.initial_weights(next(seeds))
            network.weights["sparse"] *= 30
            network.save(path)

    return save_all


def win_rate(policy, opponent="greedy"):
    return agents.evaluate(policy, opponent, **SMALL)["win_rate"]


def test_a_curve_is_measured_from_checkpoints_by_rising_steps(save):
    save(*(f"m-{seed}/v2-{steps}.w" for seed in (1, 2) for steps in (5, 40, 100)), "m-1/v2-105.w", "m-1/v2-7b.w")
    with pytest.warns(UserWarning, match="No learning curve for rules:"):
        results = agents.compare({"m": "m-*/v2-{steps}.w", "rules": "heuristic"}, "greedy", report="paper", **SMALL)
    group, rules = results["groups"]
    rates = [[win_rate(f"m-{seed}/v2-{steps}.w") for seed in (1, 2)] for steps in (5, 40, 100)]
    assert len({*np.ravel(rates)}) > 3
    assert [point["steps"] for point in group["curve"]] == [5, 40, 100]
    assert [point["mean"] for point in group["curve"]] == pytest.approx(np.mean(rates, axis=1))
    assert [point["worst"] for point in group["curve"]] == [*map(min, rates)]
    assert [(run["name"], run["steps"]) for run in group["runs"]] == [("m-1/v2-105.w", 105), ("m-2/v2-100.w", 100)]
    assert group["mean"] == pytest.approx((win_rate("m-1/v2-105.w") + rates[2][1]) / 2)
    assert rules["curve"] == []
    page = Path("paper/index.html").read_text()
    assert all(part in page for part in ("<img", "m-2/v2-100.w", "No learning curve for rules"))
    assert Path("paper/curves.pdf").exists()


@pytest.mark.parametrize("folder", ["me@corp.fr", "lr=1, bs=2", "sweep[1]", "a@b,c/[d]"])
def test_a_folder_that_exists_is_read_as_it_is_written(folder, save, gnak):
    save(*(f"{folder}/m-{seed}/{steps}.w" for seed in (1, 2) for steps in (5, 40)), f"{folder}/other.w")
    groups = f"m={folder}/m-[12]/{{steps}}.w", f"rest=random,search:1@{folder}/m-*/5.w, {folder}/other.w"
    options = "--against", "greedy", "--games", 2, "--rules", "pawns=1,track_length=48,max_rounds=1", "--json"
    series, rest = json.loads(gnak("compare", *groups, *options)[1])["groups"]
    assert [run["name"] for run in series["runs"]] == [f"{folder}/m-{seed}/40.w" for seed in (1, 2)]
    assert [point["steps"] for point in series["curve"]] == [5, 40]
    searches = [f"search:1@{folder}/m-{seed}/5.w" for seed in (1, 2)]
    assert [run["name"] for run in rest["runs"]] == ["random", *searches, f"{folder}/other.w"]


def test_runs_that_saved_at_other_steps_meet_at_those_of_the_sparsest(save):
    save("a/0/0.w", "a/30/30.w", "a/35/35.w", "a/40/40.w", "a/40/41.w", "b/10/10.w", "b/40/40.w")
    (group,) = agents.compare({"m": "*/{steps}/{steps}.w"}, "greedy", **SMALL)["groups"]
    between = (2 * win_rate("a/0/0.w") + win_rate("a/30/30.w")) / 3
    assert [point["steps"] for point in group["curve"]] == [10, 40]
    assert group["curve"][0]["mean"] == pytest.approx((between + win_rate("b/10/10.w")) / 2)


def test_a_curve_has_both_ends_of_the_stretch_that_all_its_runs_cover(save):
    runs = {"lr=1e+3,1": (1, 21, 33), "2": (2, 22, 32), "3": (3, 23, 31)}
    save(*(f"{run}/s2_{steps}.w" for run, each in runs.items() for steps in each))
    (group,) = agents.compare({"m": "*/*{steps}.w"}, "random", **SMALL)["groups"]
    assert [point["steps"] for point in group["curve"]] == [3, 22, 31]
    assert [run["steps"] for run in group["runs"]] == [32, 31, 33]


def test_a_users_checkpoints_are_loaded_by_their_code(gnak):
    Path("mine.py").write_text(
        "def load(path):\n    pick = lambda views, masks: masks.argmax(1)\n    pick.is_stateless = True\n"
        "    return pick if open(path).read() else 1 / 0"
    )
    for steps in (1, 2):
        Path(f"{steps}.pt").write_text(str(steps))
    command = "compare", "dmc=mine.py:load@{steps}.pt", "--games", 2, "--rules", "max_rounds=1", "--json"
    curve = json.loads(gnak(*command)[1])["groups"][0]["curve"]
    assert [(point["steps"], point["mean"]) for point in curve] == [(1, 0.5), (2, 0.5)]


def test_only_a_group_of_runs_themselves_has_their_logged_curve(gnak, make_run):
    make_run("a"), make_run("b", 1), make_run("c", 2)
    groups = {"runs": [Path("a")], "search": "search:1@a", "pair": "a+greedy", "some": ["b", "random"]}
    groups["habits"] = agents.Partner("c", gives="2")
    runs, *others = agents.compare(groups, games=2, rules="max_rounds=1")["groups"]
    assert (runs["curve"][0]["steps"], runs["curve_against"]) == (0, ["greedy with max_rounds=200"])
    assert [group["curve"] for group in others] == [[]] * 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["m=none/{steps}.w"], "nothing matches"),
        (["m=a/{steps}-x.w,greedy"], "all the policies have {steps}, or none"),
        (["m=a/{steps}-*.w"], "names that differ only in {steps}"),
        (["m=c/*{steps}*.w"], "could be 1 or 100"),
        (["m=b/{steps}.w"], "have the same steps"),
        (["m={steps}/mine.py:load@a"], "after the last @"),
        (["m=run/snapshots/*"], "with the same seed"),
        (["m=greedy+random", "--partner", "greedy"], "single policies"),
        (["m=greedy", "--partner", "random", "--partner", "random"], "the same policy"),
        (["m=greedy", "--suite", "v1", "--against", "random"], "its own seed"),
        (["m=greedy", "--suite", "v1", "--rules", "pawns=1"], "its own rules"),
    ],
)
def test_a_mistake_is_one_line(save, make_run, refusal, arguments, cause):
    make_run("run")
    save("a/1-x.w", "a/2-y.w", "b/1.w", "b/01.w", "run/snapshots/1.safetensors", "run/snapshots/2.safetensors")
    save("c/seed1_step100.w")
    assert cause in refusal("compare", *arguments)


def test_beside_partners_a_run_scores_the_mean_of_its_teams(save):
    save("1.w", "2.w")
    partners = ["greedy", "heuristic"]
    results = agents.compare({"m": "{steps}.w"}, "greedy", partner=partners, **SMALL)
    expected = [np.mean([win_rate(f"{steps}.w+{partner}") for partner in partners]) for steps in (1, 2)]
    (group,) = results["groups"]
    assert [point["mean"] for point in group["curve"]] == pytest.approx(expected)
    assert (group["mean"], results["partners"]) == (pytest.approx(expected[1]), partners)


def test_on_the_suite_a_group_has_the_scores_that_evaluate_gives(gnak):
    command = "--suite", "v1", "--games", 6, "--json"
    results = json.loads(gnak("compare", "a=greedy", "b=heuristic", *command, "--report", "paper")[1])
    alone = json.loads(gnak("evaluate", "heuristic", *command)[1])
    assert [match["wins"] for match in results["matches"][7:]] == [match["wins"] for match in alone["matches"]]
    scores = {name: track["score"] for name, track in alone["tracks"].items()}
    assert {name: track["mean"] for name, track in results["groups"][1]["tracks"].items()} == scores
    assert (results["groups"][1]["mean"], results["standard"]) == (scores["team"], False)
    rows = {(row[0], row[1]): row[3] for row in csv.reader(Path("paper/results.csv").read_text().splitlines())}
    assert float(rows["stranger group", "b"]) == scores["stranger"]


def test_the_commands_play_from_starts_and_say_so(gnak, refusal):
    Path("starts.json").write_text(json.dumps([BLANC_WINS]))
    options = "--starts", "starts.json", "--games", 8
    out = gnak("evaluate", "champion", "random", *options, "--csv", "games.csv")[1]
    assert "began from 1 position in starts.json" in out
    rows = list(csv.DictReader(Path("games.csv").read_text().splitlines()))
    assert {(row["winner"], row["start"], row["starts_sha256"] in out) for row in rows} == {("blanc", "0", True)}
    assert json.loads(gnak("compare", "a=champion", *options, "--json")[1])["groups"][0]["mean"] == 0.5
    assert "which this command reads" in refusal("evaluate", "greedy", *options, "--out", "starts.json")
    for command in (["evaluate", "greedy"], ["compare", "a=greedy"]):
        assert "its own seed" in refusal(*command, *options, "--suite", "v1")


def test_objects_form_a_group_and_each_counts_once():
    def greedy(observations, masks):
        return masks.argmax(1)

    mine, ours = agents.compare({"mine": [greedy], "ours": "greedy"}, "random", **SMALL)["groups"]
    assert mine["mean"] < ours["mean"]
    with pytest.raises(ValueError, match="the same policy"):
        agents.compare({"mine": [greedy, greedy]}, **SMALL)


BROKEN_WORDS = r"""() => {
    const broken = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
    while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/\b\w{2,30}\b/g)) {
        range.setStart(texts.currentNode, word.index);
        range.setEnd(texts.currentNode, word.index + word[0].length);
        if (range.getClientRects().length > 1) broken.push(word[0]);
    }
    return broken;
}"""
HINTS = """tables => tables.map(table => [
    table.scrollWidth > table.clientWidth, getComputedStyle(table, "::before").visibility == "visible"
])"""


def test_on_a_phone_no_name_breaks_and_a_wide_table_says_that_it_scrolls(save):
    save(*(f"experiments/conventions/deep_monte_carlo/{steps}.w" for steps in (1, 2)))
    groups = {"deep_monte_carlo_baseline": "experiments/*/*/{steps}.w", "<b>": "heuristic"}
    new, old = agents.compare(groups, **SMALL), json.loads((DATA / "report-v1/results.json").read_text())
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_chromium(playwright)).new_page()
        page.set_viewport_size({"width": 390, "height": 800})
        for results in (old, new):
            page.set_content(report_files(results, {})["index.html"].decode())
            page.screenshot()  # so that a frame is drawn
            assert page.evaluate(BROKEN_WORDS) == []
            assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.eval_on_selector("img", "image => image.naturalWidth") > 0
        assert {*map(tuple, page.eval_on_selector_all(".scroll", HINTS))} == {(True, True)}
        page.set_viewport_size({"width": 1200, "height": 800})
        page.screenshot()
        assert page.eval_on_selector_all(".scroll", HINTS)[0] == [False, False]
