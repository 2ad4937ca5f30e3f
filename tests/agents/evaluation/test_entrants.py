"""Runs play the game that they learnt, and two policies never share a name."""

import csv
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import agents
from agents.evaluation.entrants import unique_names
from gnak_env import Rules, read_records

SMALL = {"pawns": 1, "max_rounds": 9}
SHORT = Rules(**SMALL)


@pytest.mark.parametrize(
    "command",
    [
        "evaluate",
        "evaluate runs/small",
        "evaluate greedy runs/small/weights.safetensors",
        "evaluate champion greedy+runs/small",
        "evaluate search:1@runs/small greedy",
        "evaluate greedy --cross-play --against runs/small",
        "compare a=runs/* b=greedy",
        "compare a=greedy --against runs/small",
    ],
)
def test_without_rules_those_of_the_named_run_are_used(gnak, make_run, command):
    make_run("runs/small", **SMALL)
    results = json.loads(gnak(*command.split(), "--games", 2, "--json")[1])
    assert Rules(**results["rules"]) == SHORT


def test_in_python_too_and_given_rules_come_first(make_run):
    run = make_run("small", **SMALL)
    lengths = [
        agents.play_match(policy, "greedy", 4, **options).events.sum()
        for policy, options in [
            (run, {}),
            (agents.load_policy(run), {}),
            (run, {"rules": SHORT}),
            (run, {"rules": Rules()}),
        ]
    ]
    assert lengths[0] == lengths[1] == lengths[2] < lengths[3]
    assert Rules(**agents.evaluate(run, "greedy", games=2, rules={})["rules"]) == Rules()


@pytest.mark.parametrize(
    "command", ["evaluate small full", "evaluate small+full greedy", "compare a=small b=full", "exploit small+full"]
)
def test_runs_that_disagree_are_refused(refusal, make_run, command):
    make_run("small", pawns=1)
    make_run("full", 1)
    assert "small was trained with pawns=1, and full with pawns=4: say with --rules" in refusal(*command.split())


def test_a_suite_scores_a_run_of_another_game_only_if_asked_to(gnak, refusal, make_run):
    command = "evaluate", make_run("small", pawns=1), "--suite", "v1", "--games", 2, "--json"
    assert refusal(*command).endswith("add --rules pawns=4\n")
    assert Rules(**json.loads(gnak(*command, "--rules", "pawns=4")[1])["rules"]) == Rules()


@given(st.lists(st.sampled_from(["a", "b", "a (2)", "a (3)", "a (2) (2)"])))
def test_names_come_apart_and_the_first_of_each_is_kept(names):
    apart = unique_names(names)
    assert len(set(apart)) == len(names)
    assert all(apart[names.index(name)] == name for name in names)


def test_two_objects_of_one_name_are_apart_in_every_output(gnak):
    one, two = (agents.Search("champion", worlds) for worlds in (1, 2))
    files = {"csv": "games.csv", "record": "games.jsonl", "report": "report"}
    results = agents.evaluate(one, two, (two, one), games=2, rules=SHORT, **files)
    first, second = "search@champion", "search@champion (2)"
    teams = {first, second, f"{second}+{first}", "greedy"}
    assert [policy["name"] for policy in results["policies"]] == [first, second, "greedy"]
    assert results["teams"][2]["members"] == [second, first]
    assert {rating["name"] for rating in results["ratings"]} == teams
    rows = list(csv.DictReader(Path("games.csv").read_text().splitlines()))
    assert {row[side] for row in rows for side in ("first", "second")} == teams
    assert [*next(read_records("games.jsonl")).players.values()] == [first, second, first, second]
    players = json.loads(gnak("analyse", "games.jsonl", "--json")[1])["players"]
    assert {player["name"] for player in players} == {first, second, "greedy"}
    assert one.name == two.name == first

    crossed = agents.evaluate(one, two, cross_play=True, games=2, rules=SHORT)
    assert [team["members"] for team in crossed["teams"][:3]] == [[first, first], [first, second], [second, second]]


def test_one_policy_named_twice_keeps_one_row():
    results = agents.evaluate("greedy", "greedy", games=2, rules=SHORT)
    assert [team["name"] for team in results["teams"]] == ["greedy", "greedy (2)"]
    assert [policy["name"] for policy in results["policies"]] == ["greedy"]


def test_a_function_with_the_anchors_name_is_not_the_anchor():
    def greedy(observations, masks):
        return masks.argmax(axis=1)

    results = agents.evaluate(greedy, "random", "heuristic", games=2, rules=SHORT)
    assert (len(results["ratings"]), results["anchor"]) == (4, "greedy (2)")
