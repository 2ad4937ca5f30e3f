"""The examples that need no virtualenv of their own, run briefly. An illegal action would stop them."""

import json
import re
import runpy

import numpy as np
import pytest

from agents import play_match
from agents.cli import main
from gnak_env import Rules
from tests.support import ROOT, python


def output_of(example, *arguments):
    run = python(ROOT / "examples" / example, *arguments)
    assert run.returncode == 0, run.stderr
    return run.stdout


def win_rates(output, opponent="random"):
    return [float(rate) for rate in re.findall(rf"wins ([\d.]+)% against {opponent}", output)]


@pytest.mark.slow
def test_the_template_learns():
    before, after = win_rates(output_of("self_play_ppo.py", "--steps", 30_000, "--games", 40))
    assert before < 90 < after


@pytest.mark.parametrize(("example", "steps"), [("sb3_maskable_ppo.py", 160_000), ("small_game_ppo.py", 600_000)])
@pytest.mark.slow
def test_a_maskable_ppo_example_learns(example, steps):
    before, after = win_rates(output_of(example, "--steps", steps, "--games", 600))
    assert after > max(before, 50) + 10


@pytest.mark.slow
def test_the_recurrent_example_learns_and_enters_by_name(tmp_path):
    before, after = win_rates(
        output_of("recurrent_ppo.py", "--steps", 40_000, "--games", 20, "--out", tmp_path / "a.pt")
    )
    assert before < 90 < after
    assert play_match(f"{ROOT}/examples/recurrent_ppo.py:load@{tmp_path}/a.pt", "random", 4).win_rate == 1


@pytest.mark.slow
def test_a_clone_of_the_champion_learns():
    (after,) = win_rates(output_of("clone_champion.py", "--records", 200, "--epochs", 1, "--games", 60), "greedy")
    assert after > 25


@pytest.mark.slow
def test_the_champion_is_tuned_for_another_track():
    before, after = win_rates(output_of("fine_tune_champion.py"), "heuristic")
    assert after > before + 3


@pytest.mark.slow
@pytest.mark.parametrize("rules", ["pawns=1,track_length=48", "pawns=1,track_length=96,open_hands=true"])
@pytest.mark.parametrize("example", ["self_play_ppo", "sb3_maskable_ppo", "small_game_ppo", "fine_tune_champion"])
def test_an_example_takes_other_rules(example, rules):
    assert "20 games" in output_of(f"{example}.py", "--steps", 1, "--games", 20, "--rules", rules)


def run_here(monkeypatch, example, *arguments):
    monkeypatch.setattr("sys.argv", [example, *map(str, arguments)])
    return runpy.run_path(str(ROOT / "examples" / example), run_name="__main__")


def test_the_recurrent_example_learns_the_small_game_and_is_loaded_for_it(tmp_path, monkeypatch):
    flags = "--steps", 1, "--games", 2, "--rules", "pawns=1,track_length=48", "--out", tmp_path / "a.pt"
    agent = run_here(monkeypatch, "recurrent_ppo.py", *flags)["load"](tmp_path / "a.pt")
    assert play_match(agent, "random", 2, rules=Rules(pawns=1, track_length=48)).games == 2


def test_psro_answers_the_mixture_so_far(tmp_path, monkeypatch, capsys):
    example = run_here(monkeypatch, "psro.py", "--rounds", 2, "--steps", 1, "--games", 100, "--out", tmp_path)
    assert f"against mix(0 random, 1 {tmp_path / '1'})" in capsys.readouterr().out
    rock_paper_scissors = np.array([[0, -1, 2], [1, 0, -1], [-2, 1, 0]])
    assert example["nash"](rock_paper_scissors).tolist() == [0.25, 0.5, 0.25]


def test_the_text_agent_retries_and_counts_its_invalid_replies():
    output = output_of("text_agent.py", "--games", 2, "--rules", "pawns=4")
    invalid, replies, given_up = map(int, re.search(r"(\d+) of (\d+) replies .* (\d+) moves", output).groups())
    assert (0 < invalid < replies / 2, given_up, win_rates(output)) == (True, 0, [100])


def test_openspiels_bot_plays_in_the_benchmark():
    assert re.search(
        r"IS-MCTS with 2 simulations wins .* 2 games",
        output_of("openspiel_ismcts.py", "--simulations", 2, "--games", 2),
    )


@pytest.mark.slow
def test_the_jax_examples_trace_at_full_size():
    """They are only traced, since this size is meant for an accelerator."""
    import jax

    from gnak_env.jax import GnakGnak

    ppo, search = (runpy.run_path(str(ROOT / "examples" / name)) for name in ("jax_ppo.py", "jax_search.py"))
    settings, env, key = ppo["ON_AN_ACCELERATOR"], GnakGnak(), jax.random.key(0)
    assert ppo["parse_rules"](settings.rules) == env.rules
    assert ppo["train"].eval_shape(env, settings, key)["actor.weight1"].shape == (settings.width, settings.width)

    def choose(observations, keys):
        return search["search"](search["train"](env, 1, key), env, observations, keys)

    assert jax.eval_shape(choose, jax.numpy.zeros((3, 233), "int8"), jax.random.split(key, 3)).shape == (3,)


def small_match(first, second, games, capsys):
    main(
        [
            "evaluate",
            first,
            second,
            "--rules",
            "pawns=1,track_length=48",
            "--games",
            str(games),
            "--seed",
            "1",
            "--json",
        ]
    )
    return json.loads(capsys.readouterr().out)["win_rate"]


@pytest.mark.slow
def test_the_jax_ppo_beats_greedy_and_enters_by_name(tmp_path, capsys):
    output = output_of("jax_ppo.py", "--steps", 1_000_000, "--games", 200, "--out", tmp_path / "weights")
    (after,), curve = win_rates(output), [float(rate) for rate in re.findall(r"decisions: ([\d.]+)%", output)]
    assert after > 85 and len(curve) == 8 and curve[-1] > max(curve[0], 48)
    assert small_match(f"{ROOT}/examples/jax_ppo.py:load@{tmp_path}/weights", "greedy", 2000, capsys) > 0.52


@pytest.mark.slow
def test_the_jax_search_beats_its_value_function_and_enters_by_name(tmp_path, capsys):
    output = output_of("jax_search.py", "--steps", 500_000, "--games", 2, "--out", tmp_path / "weights")
    assert len(win_rates(output, "best_by_value")) == 1
    players = (f"{ROOT}/examples/jax_search.py:{name}@{tmp_path}/weights" for name in ("load", "load_value"))
    assert small_match(*players, 100, capsys) > 0.6
