import csv
import json
import math
import re
from pathlib import Path

import pytest

from agents import load_policy
from agents.evaluation.reports.terminal import format_results
from gnak_env import Game
from tests.support import DATA, ROOT, python

POLICIES = """
import numpy as np

def first(observations, masks):
    print("thinking")
    return masks.argmax(axis=1)

class Last:
    def act(self, game):
        return game.legal_actions()[-1]

def raises(observations, masks):
    if masks[:, 94:126].any():
        raise KeyError("no switches")
    return masks.argmax(axis=1)

def illegal(observations, masks):
    return np.where(masks[:, 64], 0, masks.argmax(axis=1))

def misshapen(observations, masks):
    return masks

class Fragile:
    def act(self, game):
        assert game.to_position()["hands"]["gris"].count("7") < 2, "two sevens"
        return game.legal_actions()[0]
"""


@pytest.fixture
def results(gnak):
    def run(*arguments):
        code, out, _ = gnak("evaluate", *arguments, "--json")
        assert code == 0
        return json.loads(out)

    Path("mine.py").write_text(POLICIES)
    return run


def test_the_script_prints_the_win_rate_and_its_interval(tmp_path):
    run = python(ROOT / "evaluate.py", "greedy", "random", "--games", 100, cwd=tmp_path)
    assert re.search(r"greedy +random +100.0% +9\d\.\d% to 100.0% +100", run.stdout)


def test_json_carries_the_result_and_what_reproduces_it(results):
    match = results("champion", "greedy", "--games", 41, "--seed", 5, "--rules", "max_rounds=50")
    assert (match["games"], match["seed"], match["rules"]["max_rounds"], match["environment_version"]) == (42, 5, 50, 0)
    assert match["interval"][0] < match["win_rate"] <= match["interval"][1]
    assert [policy["sha256"] for policy in match["policies"]] == [
        load_policy(name).sha256 for name in ("champion", "greedy")
    ]
    assert match["policies"][0]["pawns_eaten"] == match["policies"][1]["pawns_lost"] > 0


def test_stored_results_of_version_1_still_show(results):
    stored = json.loads((DATA / "results-v1.json").read_text())
    assert "Ratings, with greedy at 0" in format_results(stored)
    assert set(stored) <= set(results("greedy", "random", "greedy+random", "--games", 2))


@pytest.mark.parametrize("policy", ["mine.py:first", "mine.py:Last", "mine:first", "mine.py:first+greedy"])
def test_a_users_policy_is_entered_by_name(results, policy):
    assert results(policy, "greedy", "--games", 6)["win_rate"] < 0.5


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("raises", "no switches"),
        ("illegal", "action 0 .* is illegal"),
        ("misshapen", "shape"),
        ("Fragile", "two sevens"),
    ],
)
def test_a_failing_policy_stops_the_match_with_a_position_that_reproduces_it(results, gnak, name, cause):
    Path("games.csv").write_text("earlier games")
    code, out, error = gnak("evaluate", f"mine.py:{name}", "greedy", "--games", 20, "--csv", "games.csv")
    assert (code, out) == (2, "")
    assert re.search(rf"error: the policy mine.py:{name} .*{cause}.*failure-1.json$", error)
    assert Path("games.csv").read_text() == "earlier games"
    with pytest.raises((ValueError, AssertionError), match=cause):
        load_policy(f"mine.py:{name}").act(Game.from_file("failure-1.json"))


def test_a_tournament_is_anchored_on_greedy_and_stays_finite(results):
    tournament = results("heuristic", "random", "greedy+random", "--games", 40)
    ratings = {rating["name"]: rating for rating in tournament["ratings"]}
    assert len(tournament["matches"]) == 6
    assert list(ratings)[-2:] == ["greedy+random", "random"]
    assert ratings["greedy"]["elo"] == 0
    low, high = ratings["random"]["interval"]
    assert -math.inf < low < ratings["random"]["elo"] < high < -200


def test_cross_play_teams_each_policy_with_each(results, gnak):
    arguments = "greedy", "random", "--cross-play", "--against", "random", "--games", 60
    rates = {match["first"]: match["win_rate"] for match in results(*arguments)["matches"]}
    assert rates["greedy+greedy"] >= rates["greedy+random"] > rates["random+random"]
    assert "beside the column, against random" in gnak("evaluate", *arguments)[1]


def test_names_stay_text_in_the_csv_and_the_report(results):
    name = "=<script>é,+x.py"
    Path(name).write_text(POLICIES)
    outcome = results(f"{name}:first", "greedy", "random", "--games", 10, "--csv", "g.csv", "--report", "my report")
    with open("g.csv", encoding="utf-8", newline="") as file:
        games = list(csv.DictReader(file))
    assert len(games) == 30
    assert games[0]["first"] == f"'{name}:first"
    assert games[0]["game_seed"] == games[1]["game_seed"]
    assert sum(float(game["score"]) for game in games[10:20]) / 10 == outcome["matches"][1]["win_rate"]
    page = Path("my report/index.html").read_text(encoding="utf-8")
    assert "=&lt;script&gt;é" in page
    assert not re.search(r"<script|https?://|src=|href=", page)


@pytest.mark.parametrize(
    "text",
    [
        '{"Track_Length": 64, "idle_switch": true}',
        "\r\n track_length =\xa064.0\r\nIDLE_SWITCH = true\r\n",
        "[rules]\ntrack_length=64\nidle_switch=true",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_rules_read_the_same_from_any_file(results, text, encoding):
    Path("mes règles").write_bytes(text.encode(encoding))
    from_file, inline = (
        results("random", "greedy", "--games", 2, "--rules", rules)["rules"]
        for rules in ("mes règles", "track_length=64, idle_switch=True")
    )
    assert from_file == inline == {"track_length": 64, "gate_offset": 4, "idle_switch": True, "max_rounds": 200}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "no run under runs"),
        (["gredy", "random"], "did you mean 'greedy'"),
        (["greedy", "random", "--games", 0], "games"),
        (["greedy", "random", "--games", "many"], "--games"),
        (["greedy", "random", "--seed", -1], "seed"),
        (["greedy", "random", "--rules", "track_length=50"], "multiple of 4"),
        (["greedy", "random", "--rules", "gate=2"], "unknown key"),
        (["greedy", "random", "--csv", "no/such/g.csv"], "No such file"),
        (["champion", "greedy", "--rules", "track_length=64"], "trained with track_length=72"),
        (["greedy+random+greedy", "greedy"], "one policy or two"),
        (["mine.py:frist", "greedy"], "did you mean 'first'"),
        (["mine.py", "greedy"], "which name"),
        ([".", "greedy"], "no such file"),
    ],
)
def test_a_mistake_is_one_line(results, refusal, arguments, cause):
    assert cause in refusal("evaluate", *arguments)
