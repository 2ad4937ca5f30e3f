"""The examples that need no virtualenv of their own, run briefly. An illegal action would stop them."""

import re

import pytest

from agents import play_match
from tests.support import ROOT, python


def output_of(example, *arguments):
    run = python(ROOT / "examples" / example, *arguments)
    assert run.returncode == 0, run.stderr
    return run.stdout


def win_rates(output, opponent="random"):
    return [float(rate) for rate in re.findall(rf"wins ([\d.]+)% against {opponent}", output)]


def test_the_template_learns():
    before, after = win_rates(output_of("self_play_ppo.py", "--steps", 30_000, "--games", 40))
    assert before < 90 < after


@pytest.mark.parametrize(("example", "steps"), [("sb3_maskable_ppo.py", 160_000), ("small_game_ppo.py", 600_000)])
def test_a_maskable_ppo_example_learns(example, steps):
    before, after = win_rates(output_of(example, "--steps", steps, "--games", 600))
    assert after > max(before, 50) + 10


def test_the_recurrent_example_learns_and_enters_by_name(tmp_path):
    before, after = win_rates(
        output_of("recurrent_ppo.py", "--steps", 40_000, "--games", 20, "--out", tmp_path / "a.pt")
    )
    assert before < 90 < after
    assert play_match(f"{ROOT}/examples/recurrent_ppo.py:load@{tmp_path}/a.pt", "random", 4).win_rate == 1


def test_a_clone_of_the_champion_learns():
    (after,) = win_rates(output_of("clone_champion.py", "--records", 200, "--epochs", 1, "--games", 60), "greedy")
    assert after > 25


def test_the_network_example_is_short():
    assert len((ROOT / "examples/own_network.py").read_text().splitlines()) < 30


def test_the_text_agent_retries_and_counts_its_invalid_replies():
    output = output_of("text_agent.py", "--games", 2)
    invalid, replies, given_up = map(int, re.search(r"(\d+) of (\d+) replies .* (\d+) moves", output).groups())
    assert (0 < invalid < replies / 2, given_up, win_rates(output)) == (True, 0, [100])


def test_openspiels_bot_plays_in_the_benchmark():
    assert re.search(
        r"IS-MCTS with 2 simulations wins .* 2 games",
        output_of("openspiel_ismcts.py", "--simulations", 2, "--games", 2),
    )
