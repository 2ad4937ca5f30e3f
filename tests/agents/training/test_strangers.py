"""A run that has trained beside the suite's test partners gets no score for playing with strangers."""

import shutil
from pathlib import Path

import pytest

import agents
from tests.support import DATA

JOB = {"hidden": [4], "features": ["board"], "games": 2, "blocks": 1, "steps": 1, "curve_games": 2}


@pytest.fixture(autouse=True)
def quick_and_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("agents.training.monitor.draw_run", lambda curve: b"")


def assert_refused(policy):
    with pytest.raises(ValueError, match="was trained beside partner-wary, or started from a run that was"):
        agents.evaluate(policy, suite="v1", games=2)


@pytest.mark.parametrize(
    "partner",
    [["partner-timid", "Partner-Wary"], ("greedy", "partner-wary"), agents.load_policy("partner-wary")],
    ids=["in a list", "in a team", "passed"],
)
def test_a_test_partner_is_known_in_any_form(partner):
    assert_refused(agents.train(**JOB, partner=partner))


def test_whatever_comes_of_such_weights_is_refused_too():
    seen = []
    run = agents.train(**JOB, partner="partner-wary", snapshots=1, out="a", callback=seen.append)
    alone = shutil.copy(next(run.glob("snapshots/*")), "alone.safetensors")
    shutil.rmtree(run)
    agents.train(**JOB, init=agents.train(**JOB, init=alone, out="b"), out="c")
    agents.train(resume=True, steps=1000, out="c")
    shutil.rmtree("b")
    for policy in (alone, "c", "search:2@c", agents.Partner("c"), seen[0].policy):
        assert_refused(policy)
    with pytest.raises(ValueError, match="trained beside partner-wary"):
        agents.compare({"method": "c"}, suite="v1", games=2)


def test_a_released_run_is_known_by_its_settings_and_those_of_its_init():
    shutil.copytree(DATA / "92e6ea4", ".", dirs_exist_ok=True)
    assert_refused("runs/first")
    assert_refused("runs/second")
    agents.train(resume=True, steps=2000, out="runs/second")
    assert_refused(shutil.copy(Path("runs/second/weights.safetensors"), "alone.safetensors"))


def test_the_training_partners_cost_a_run_nothing():
    run = agents.train(**JOB, partner=["partner-timid", "partner-formal"], curve_opponents="partner-wary")
    assert "stranger" in agents.evaluate(run, suite="v1", games=2)["tracks"]
