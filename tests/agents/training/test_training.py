"""The algorithms, and the train command."""

import csv
import json
import re
import shutil
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from agents import load_policy, play_match
from agents.encoding.lists import UNIT
from agents.network.gated import layers
from agents.network.gated.design import ALL_FEATURES, FIRST_FEATURES, FeatureDesign
from agents.network.inputs import numbers_and_values
from agents.network.modules import cpu_layers, torch_layers
from agents.network.modules.device import Device
from agents.policies.network import NetworkPolicy
from agents.policies.play_outs import END_OF_HAND, NEXT_CHOICE, play_out
from agents.sb3 import TeamVecEnv
from agents.training import run_folder
from agents.training.algorithms.lookahead import at_end_of_hand
from agents.training.cores import for_cores
from agents.training.ppo.learner import ShapedRewards
from agents.training.settings import Settings
from agents.training.trainable import trainable
from gnak_env import GameBatch, Rules
from gnak_env.engine.afterstates import DISTINCT, WORTH_CHOOSING
from gnak_env.engine.state import DEALING
from gnak_env.results import list_turns
from tests.support import DATA, ROOT, field, running_games

TINY = ["--set", "hidden=[8]", "--set", "games=16"]


def weights_of(run):
    return Path(run, "weights.safetensors").read_bytes()


@pytest.mark.parametrize(("algo", "steps"), [("td", 250_000), ("ppo", 200_000)])
@pytest.mark.slow
def test_a_short_run_measurably_learns(gnak, algo, steps):
    options = ["--set", "games=256", "--set", "batch_size=512"]
    assert gnak("train", "--team", "GRIS", "--algo", algo, "--steps", steps, "--out", "run", *options)[:2] == (
        0,
        "run\n",
    )
    untrained = NetworkPolicy((design := FeatureDesign((64, 32))).initial_weights(0), Rules(), design)
    assert play_match(untrained, "greedy", 200).interval[1] < 0.4
    assert play_match("run", "greedy", 300).interval[0] > 0.5


@pytest.mark.parametrize(
    ("algo", "setting"),
    [
        ("td", "lookahead=1"),
        pytest.param("td", "pool_share=0.5", marks=pytest.mark.slow),
        pytest.param("ppo", "pool_share=0.5", marks=pytest.mark.slow),
    ],
)
def test_the_same_seed_and_steps_give_the_same_weights_with_any_threads(gnak, algo, setting):
    for run, seed, threads in (("a", 1, 2), ("b", 1, 1), ("c", 2, 2)):
        options = ["--seed", seed, "--threads", threads, "--set", setting, *TINY]
        gnak("train", "--algo", algo, "--steps", 9000, "--out", run, *options)
    assert weights_of("a") == weights_of("b") != weights_of("c")


def test_runs_go_under_runs_and_the_newest_is_evaluated(gnak):
    runs = [gnak("train", "--steps", 1, "--rules", "track_length=48", *TINY) for _ in range(2)]
    first, second = (Path(out.strip()) for _, out, _ in runs)
    assert first != second
    assert "steps/s, wins" in runs[1][2]
    assert {"weights.safetensors", "checkpoint.safetensors", "settings.json", "curve.png"} < {
        p.name for p in second.iterdir()
    }
    assert b"win_rate/greedy" in next(second.glob("tensorboard/events.*")).read_bytes()
    summary = json.loads((second / "settings.json").read_text())
    assert (summary["settings"]["rules"]["track_length"], summary["versions"]["torch"]) == (48, version("torch"))
    matches = json.loads(gnak("evaluate", "--games", 2, "--json")[1])["matches"]
    assert [(match["first"], match["second"]) for match in matches] == [
        (str(second), name) for name in ("random", "greedy", "heuristic")
    ]


@pytest.mark.parametrize("algo", ["td", "ppo"])
def test_the_champion_is_fine_tuned_against_a_named_opponent(gnak, algo):
    Path("mine.py").write_text("def act(views, masks):\n    open('asked', 'w').close()\n    return masks.argmax(1)")
    options = ["--init", "champion", "--opponent", "mine.py:act", "--set", "games=16", "--set", "learning_rate=1e-5"]
    assert gnak("train", "--algo", algo, "--steps", 500, "--out", "run", *options)[0] == 0
    assert Path("asked").exists()
    change = np.abs(load_policy("run").weights["sparse"] - load_policy("champion").weights["sparse"]).max()
    assert 0 < change < 1e-3


def test_settings_come_from_a_file_and_flags_override_them(gnak):
    lines = ["", 'Team = "Rose"', "seed = 3", "minutes = 9", "hidden = [8]", 'hide_features = ["risk"]', "[Rules]"]
    Path("é s.toml").write_bytes("\r\n".join([*lines, "gate_offset = 2"]).encode("utf-16"))
    gnak("train", "--config", "é s.toml", "--seed", 4, "--steps", 1, "--out", "run")
    settings = json.loads(Path("run/settings.json").read_text())["settings"]
    assert [settings[name] for name in ("team", "seed", "steps", "minutes")] == ["rose", 4, 1, None]
    assert settings["rules"]["gate_offset"] == 2
    assert not load_policy("run").weights["sparse"][FeatureDesign((8,)).features_of("risk")].any()


@pytest.mark.parametrize("stages", [["champion"], ["champion-2"], ["champion-3-start", "champion-3"]], ids=str)
def test_a_champions_settings_files_are_valid_and_give_its_design(gnak, stages):
    for stage in stages:
        short = ["--steps", 1, "--set", "games=4", "--curve-games", 2, "--out", f"runs/{stage}"]
        assert gnak("train", "--config", ROOT / f"settings/{stage}.toml", *short)[0] == 0
    trained, shipped = load_policy(f"runs/{stage}").design, load_policy(stage).design
    assert (trained.hidden, trained.features) == (shipped.hidden, shipped.features)
    for first, second in pairwise(load_policy(f"runs/{stage}").weights["sparse"] for stage in stages):
        assert 0 < np.abs(second - first).max() < 0.01  # a stage goes on from the one before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--team", "vert"], "unknown team 'vert'"),
        (["--algo", "dqn"], "unknown algorithm"),
        (["--steps", 0], "steps"),
        (["--steps", 5, "--minutes", 1], "not allowed"),
        (["--minutes", "nan"], "minutes"),
        (["--device", "abacus"], "device 'abacus'"),
        (["--opponent", "nobody"], "unknown policy"),
        (["--init", "greedy"], "trained network"),
        (["--opponent", "champion", "--rules", "gate_offset=2"], "trained with gate_offset=4"),
        (["--init", "champion", "--set", "hidden=[8]"], "has hidden = (192, 32)"),
        (["--set", 'features=["hand"]'], "begin with board"),
        (["--set", "learning_rat=1"], "did you mean 'learning_rate'"),
        (["--set", "hidden=[1000000]"], "hidden layer"),
        (["--config", "none.toml"], "none.toml: No such file"),
        (["--resume"], "no run"),
        (["--resume", "--out", "none"], "cannot resume"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing_behind(refusal, arguments, cause):
    assert cause in refusal("train", *arguments)
    assert not list(Path().iterdir())


def test_a_stored_run_of_version_1_plays_and_resumes(gnak):
    shutil.copytree(DATA / "run-v1", "run")
    expected = json.loads(Path("run/choices.json").read_text())
    assert [load_policy("run").act(game) for game in running_games(1, every=20)] == expected
    assert gnak("train", "--resume", "--out", "run", "--steps", 30_000)[0] == 0
    assert json.loads(Path("run/settings.json").read_text())["spent"]["steps"] >= 30_000
    settings = run_folder.load(Path("run")).settings
    assert (settings.features, settings.averaging, settings.weight_decay) == (FIRST_FEATURES, 0, 0)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:-10], "truncated"),
        (lambda data: b"", "truncated"),
        (lambda data: data[:-2] + bytes([data[-2] ^ 1]) + data[-1:], "altered"),
        (lambda data: data.replace(b'length\\": 72', b'length\\": 64'), "altered"),
        (lambda data: data.replace(b'format_version\\": 1', b'format_version\\": 2'), "newer release"),
        (
            lambda data: data.replace(b'environment_version\\": 0', b'environment_version\\": 1'),
            "environment version 1",
        ),
        (lambda data: safetensors.numpy.save({"a": np.zeros(1)}), "no Gnak Gnak header"),
        (lambda data: b"cos\nmkdir\n(S'ran'\ntR.", "not a safetensors file"),
    ],
)
def test_a_damaged_checkpoint_is_refused_with_the_cause(refusal, damage, cause):
    shutil.copytree(DATA / "run-v1", "run")
    for path in Path("run").glob("*.safetensors"):
        path.write_bytes(damage(path.read_bytes()))
    assert cause in refusal("evaluate", "run", "greedy")
    assert cause in refusal("train", "--resume", "--out", "run")
    assert not Path("ran").exists()


@pytest.fixture(scope="module")
def features():
    views = np.array([game.observe(game.to_move) for seed in range(4) for game in running_games(seed, every=5)])
    return FeatureDesign((8,), features=ALL_FEATURES).encode(list_turns(views, DISTINCT).afterstates)


def test_the_network_is_the_same_in_play_and_in_training(features):
    design = FeatureDesign((30, 7, 5), features=ALL_FEATURES)
    weights = design.initial_weights(seed=1)
    weights["narrow"] += np.random.default_rng(0).normal(0, 0.1, weights["narrow"].shape)
    in_training = (
        trainable(NetworkPolicy(weights, Rules(), design), Settings.from_dict({}), Device())(features).detach().numpy()
    )
    assert in_training == pytest.approx(design.forward(weights, features), abs=1e-5)


@pytest.mark.parametrize("table", ["sparse", "narrow"])
def test_the_compiled_layers_have_the_gradient_of_torchs_own(features, table):
    design, gradients = FeatureDesign((6,), features=ALL_FEATURES), []
    shape, (numbers, values) = design.initial_weights(0)[table].shape, numbers_and_values(design, features)
    active = torch_layers.Active(torch.tensor(numbers).long(), torch.tensor(values) / UNIT, design.table_size(False))
    for kind, inputs in ((cpu_layers, features), (torch_layers, active)):
        weight = torch.tensor(np.random.default_rng(1).normal(0, 0.1, shape).astype(np.float32), requires_grad=True)
        kind.gate(kind.sparse(inputs, weight, table == "narrow")).square().mean().backward()
        gradients.append(weight.grad.numpy())
    assert np.abs(gradients[0]).max() > 1e-3
    assert gradients[0] == pytest.approx(gradients[1], abs=1e-6)


def test_threads_share_the_sparse_layer_and_change_no_sum(features):
    weight = FeatureDesign((40,)).initial_weights(0)["sparse"]
    sums = [layers.sparse(features, weight, False, threads) for threads in (1, 3)]
    assert np.array_equal(*sums)
    assert np.array_equal(*(layers.sparse_gradient(features, sums[0], len(weight), False, each) for each in (1, 5)))


@pytest.mark.parametrize(
    ("values", "cores", "threads_blocks_and_batch"),
    [
        ({}, 1, (1, 2, 2048)),
        ({}, 2, (2, 2, 2048)),
        ({}, 16, (16, 16, 16384)),
        ({}, 64, (64, 16, 16384)),
        ({"threads": 4}, 16, (4, 4, 4096)),
        ({"steps": 1000}, 16, (16, 2, 2048)),
        ({"blocks": 3}, 16, (16, 3, 2048)),
        ({"games": 4000, "batch_size": 100}, 16, (16, 8, 100)),
    ],
)
def test_a_budget_in_minutes_fills_the_cores(values, cores, threads_blocks_and_batch):
    settings = for_cores(values, cores)
    assert (settings.threads, settings.blocks, settings.batch_size) == threads_blocks_and_batch


def test_a_run_on_many_threads_plays_as_many_blocks(gnak):
    assert gnak("train", "--minutes", 0.01, "--threads", 6, "--out", "run", *TINY)[0] == 0
    assert json.loads(Path("run/settings.json").read_text())["settings"]["blocks"] == 6


@pytest.mark.slow
def test_weight_decay_shrinks_weights_by_the_budget_spent_and_spares_a_fine_tuned_network(gnak):
    def shrunk(run, steps, *options):
        still = ["--set", "learning_rate=1e-9", "--set", "averaging=0", "--set", "games=2", "--set", "blocks=1"]
        gnak("train", "--init", first, "--steps", steps, "--out", run, *still, *options)
        return load_policy(run).weights["sparse"].std() / load_policy(first).weights["sparse"].std()

    first = DATA / "run-v1"

    assert shrunk("spared", 2000) == pytest.approx(1, abs=1e-4)
    assert shrunk("decayed", 12_000, "--set", "weight_decay=1") == pytest.approx(np.exp(-1), abs=0.05)


@pytest.mark.slow
def test_the_policy_of_a_run_is_a_mean_of_its_recent_weights(gnak):
    def moved(run, averaging):
        gnak("train", "--steps", 30_000, "--out", run, "--set", f"averaging={averaging}", *TINY)
        last = run_folder.load(Path(run)).weights["sparse"]
        return np.abs(load_policy(run).weights["sparse"] - last).max()

    assert moved("last", 0) == 0 < moved("mean", 1)


def test_a_chosen_turn_is_valued_at_the_end_of_its_hand_as_a_rival_would_be():
    champion, batch, notes = load_policy("champion"), GameBatch(3, seed=1, restart=False), []
    while len(games := np.flatnonzero(batch.to_move >= 0)):
        ratings, actions = (
            champion.rate_batch(batch.observations[games]),
            champion(batch.observations[games], batch.masks[games]),
        )
        notes.append((games, batch.states[games], actions, ratings.max(axis=1)))
        batch.step(actions, games)
    games, states, actions, chances = (np.concatenate(each, dtype=each[0].dtype) for each in zip(*notes, strict=True))
    found, is_in_hand = at_end_of_hand(champion, games, states, actions, chances), states["phase"] != DEALING
    play_out(champion, states, actions, chances, END_OF_HAND)
    assert found[is_in_hand] == pytest.approx(chances[is_in_hand], abs=1e-5)
    assert {0, 1} < set(found)


def count_turns(game):
    return len(list_turns(game.observe(game.to_move)[None], WORTH_CHOOSING).rows)


def test_a_rival_is_valued_at_the_movers_next_choice():
    champion, batch = load_policy("champion"), GameBatch(12, seed=4)
    for _ in range(150):
        batch.step(batch.random_actions())
    actions, expected = batch.random_actions(), []
    for row, action in enumerate(actions):
        game = batch.game(row)
        mover = game.to_move
        game.step(action)
        while game.to_move != mover or game.phase == "split" or count_turns(game) < 2:
            game.step(champion.act(game))
        expected.append(max(champion.rate(game).values()))
    play_out(champion, batch.states.copy(), actions, chances := np.empty(12, np.float32), NEXT_CHOICE)
    assert chances == pytest.approx(expected, abs=1e-6)


def test_shaping_adds_up_to_nothing_over_a_game():
    env, greedy = ShapedRewards(TeamVecEnv(1, seed=0, dtype="int8"), weight=1.0), load_policy("greedy")
    observations, rewards, done = env.reset(), [], False
    assert not any(map(any, field(observations[0], "pawns")))
    while not done:
        observations, (reward,), (done,), _ = env.step(greedy(observations, env.venv.action_masks()))
        rewards.append(reward)
    assert np.count_nonzero(rewards) > 50
    assert sum(rewards) == pytest.approx(1, abs=1e-3)


@pytest.mark.slow
def test_a_new_network_learns_even_against_an_opponent_that_it_cannot_beat(gnak):
    assert gnak("train", "--opponent", "champion", "--steps", 300_000, "--out", "run")[0] == 0
    assert play_match("run", "greedy", 300).interval[0] > 0.35


@pytest.mark.parametrize(
    ("options", "idle"),
    [
        (["--set", "clip_range=0.1", "--set", "temperature=0.1"], ["clip_range"]),
        (["--algo", "ppo", "--set", "lookahead=0.5", "--set", "rollout_steps=2"], ["lookahead"]),
        (["--opponent", "random", "--set", "lookahead=0.5", "--set", "pool_share=0.5"], ["lookahead", "pool_share"]),
        (
            ["--algo", "mappo", "--set", "critic=state", "--set", "shaping=1", "--set", "max_gradient_norm=2"],
            ["shaping"],
        ),
        (["--set", "critic=state", "--set", "optimizer=SGD", "--set", "damping=0.1"], ["critic", "damping"]),
        (["--set", "horizon=hand", "--set", "gap_weight=50"], ["horizon", "gap_weight"]),
        (["--set", "pool_size=3", "--set", "epochs=2", "--team", "rose"], ["pool_size"]),
    ],
)
def test_a_setting_with_no_effect_is_named(gnak, options, idle):
    code, _, error = gnak("train", "--steps", 1, *TINY, *options)
    assert (code, re.findall(r"warning: the setting (\w+) has no effect", error)) == (0, idle)


def test_ppo_has_no_minibatch_of_one_row_and_leaves_the_global_generators_alone(gnak):
    options = [part for each in ("games=3", "rollout_steps=3", "batch_size=8", "blocks=1") for part in ("--set", each)]
    before = np.random.get_state()[1].tolist(), np.random.get_state()[2], torch.get_rng_state().tolist()
    assert gnak("train", "--algo", "ppo", "--steps", 30, *options)[0] == 0
    assert (np.random.get_state()[1].tolist(), np.random.get_state()[2], torch.get_rng_state().tolist()) == before


def test_a_run_logs_its_figures_against_the_opponents_that_it_is_given(gnak):
    players = ["--partner", "greedy", "--partner", "random", "--set", 'curve_opponents=["random", "heuristic"]']
    assert gnak("train", "--steps", 300, "--out", "run", "--rules", "pawns=1", *TINY, *players)[0] == 0
    rows = list(csv.DictReader(Path("run/log.csv").read_text().splitlines()))
    assert [row["opponent"] for row in rows[-2:]] == ["random", "heuristic"]
    assert int(rows[-1]["steps"]) >= 300
    assert float(rows[-1]["loss"]) > 0
    board = EventAccumulator("run/tensorboard").Reload()
    assert board.Scalars("win_rate/heuristic")[-1].value == pytest.approx(float(rows[-1]["win_rate"]))
    assert gnak("train", "--resume", "--out", "run", "--steps", 600)[0] == 0
