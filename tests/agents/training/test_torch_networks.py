"""Training torch networks, and the architecture dense."""

import csv
import json
import os
import shlex
import shutil
import signal
import sys
import threading
import tomllib
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn

import agents
from agents import load_policy, play_match
from agents.console.signals import Interrupted
from agents.network.dense import Dense
from agents.network.dense_design import DenseDesign
from agents.network.modules.design import to_host
from agents.network.modules.device import torch_threads
from agents.network.modules.fingerprints import probe_afterstates
from agents.policies.network import NetworkPolicy
from agents.training import run_folder
from agents.training.cores import for_cores, for_network
from agents.training.loop import Loop
from gnak_env import Game, GameBatch, Rules, afterstates
from tests.pin import PINS
from tests.support import DATA, ROOT, any_rules, python, running_games, seeds

SHORT = Rules(pawns=1, track_length=48, max_rounds=2)
SMALL = {"rules": SHORT, "games": 8, "rollout_steps": 16, "batch_size": 64}


class Plain(nn.Module):
    def __init__(self, width=4, dropout=0.0, always_drops=False):
        super().__init__()
        self.first, self.norm, self.last = nn.Linear(16, width), nn.BatchNorm1d(width), nn.Linear(width, 1)
        self.dropout, self.always_drops = dropout, always_drops

    def forward(self, observations):
        hidden = self.norm(self.first(observations[:, :16] / 48))
        hidden = nn.functional.dropout(hidden, self.dropout, self.training or self.always_drops)
        return self.last(hidden)[:, 0] + lead(observations)


def lead(observations):
    return observations[:, :16] @ torch.tensor([1.0, -1, 1, -1]).repeat_interleave(4) / 48


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def weights_of(run):
    return Path(run, "weights.safetensors").read_bytes()


def stopped_and_resumed(monkeypatch, **settings):
    """With a Ctrl-C in each third update."""
    fit = Loop._learn

    def interrupted(learner, experience):
        if learner.counters["iterations"] % 3 == 2:
            os.kill(os.getpid(), signal.SIGINT)
        return fit(learner, experience)

    with monkeypatch.context() as patch:
        patch.setattr(Loop, "_learn", interrupted)
        with pytest.raises(Interrupted):
            agents.train(out="stopped", **settings)
    assert 0 < run_folder.load(Path("stopped")).counters["steps"] < settings["steps"]
    return agents.train(out="stopped", resume=True, network=settings["network"])


REMEMBERS = """
import numpy as np

class Counts:
    def initial_memory(self, count):
        return np.zeros(count, np.int64)

    def act_with_memory(self, observations, masks, events, memory):
        memory = memory + (events[:, :, 0] > 0).sum(axis=1)
        return (masks.cumsum(axis=1) > (memory % masks.sum(axis=1))[:, None]).argmax(axis=1), memory
"""


@pytest.mark.parametrize(
    "more",
    [
        {"network_args": {"dropout": 0.3}, "games": 256, "steps": 20_000, "batch_size": 2048, "averaging": 1},
        pytest.param(
            {"network_args": {"dropout": 0.3, "always_drops": True}, "pool_share": 0.5}, marks=pytest.mark.slow
        ),
        {"opponent": ["mine.py:Counts", "random"], "partner": "greedy"},
    ],
    ids=["dropout", "dropout in play, and a pool", "an opponent with memory"],
)
def test_the_weights_depend_neither_on_the_threads_nor_on_a_stop(monkeypatch, more):
    Path("mine.py").write_text(REMEMBERS)
    run = {**SMALL, "network": Plain, "steps": 900, **more}
    generator = torch.get_rng_state()
    whole = weights_of(agents.train(out="whole", threads=1, **run))
    assert weights_of(stopped_and_resumed(monkeypatch, threads=4, **run)) == whole
    assert torch.equal(torch.get_rng_state(), generator)


def test_another_seed_gives_other_weights_and_the_run_logs_its_figures():
    first, second = (agents.train(network=Plain, steps=400, seed=seed, out=str(seed), **SMALL) for seed in (0, 1))
    assert weights_of(first) != weights_of(second)
    *_, last = csv.DictReader((first / "log.csv").read_text().splitlines())
    assert 0 < float(last["learning_rate"]) < 0.002
    assert 0 < float(last["explained_variance"]) < 1
    assert 0 < float(last["device_waiting_share"]) < 1


def test_a_weight_that_is_not_contiguous_resumes_exactly(monkeypatch):
    class Orthogonal(nn.Module):
        def __init__(self):
            super().__init__()
            self.turn, self.attention = nn.Parameter(torch.linalg.qr(torch.randn(16, 3)).Q), nn.Parameter(torch.ones(3))
            assert not self.turn.is_contiguous()

        def forward(self, observations):
            return (observations[:, :16] / 48 @ self.turn).tanh() @ self.attention

    run = {**SMALL, "network": Orthogonal, "steps": 900}
    assert weights_of(stopped_and_resumed(monkeypatch, **run)) == weights_of(agents.train(out="whole", **run))


@pytest.mark.slow
def test_a_network_of_over_64_mebibytes_opens_again_and_a_larger_one_than_the_limit_is_never_trained(monkeypatch):
    class Large(Plain):
        def __init__(self):
            super().__init__()
            self.register_buffer("table", torch.zeros(2**24 + 1))

    assert load_policy(agents.train(network=Large, steps=1, out="run", **SMALL), network=Large).act(Game(0, SHORT)) >= 0
    monkeypatch.setattr(run_folder, "MAX_WEIGHTS_BYTES", 2**27)
    with pytest.raises(ValueError, match="the limit is"):
        agents.train(network=Large, steps=1, out="never", **SMALL)
    assert not Path("never").exists()


def test_auxiliary_outputs_are_trained_by_their_weight():
    class WithAuxiliary(Plain):
        def __init__(self):
            super().__init__()
            self.gains = nn.Parameter(torch.zeros(8))

        def forward(self, observations):
            return super().forward(observations), self.gains.expand(len(observations), 8)

    def gains(weight):
        run = agents.train(network=WithAuxiliary, steps=600, auxiliary_weight=weight, out=str(weight), **SMALL)
        return load_file(run / "weights.safetensors")["gains"]

    assert not gains(0).any()
    assert (gains(0.05)[:4] > 0).all()


NETWORKS = """
import torch
from scale import SCALE

class Net(torch.nn.Module):
    def __init__(self, nUnits=2, activation="Tanh"):
        super().__init__()
        nn = torch.nn
        self.layers = nn.Sequential(nn.Linear(16, nUnits), getattr(nn, activation)(), nn.Linear(nUnits, 1))

    def forward(self, observations):
        return self.layers(observations[:, :16] / SCALE)
"""
FLAGS = ["--rules", "pawns=1,max_rounds=1", "--set", "games=4", "--steps", 1]


@pytest.mark.parametrize("edit", [("nets.py", "self.layers(o", "-self.layers(o"), ("scale.py", "72", "36")])
def test_edited_code_plays_old_weights_only_once_that_is_said_to_be_meant(gnak, refusal, edit):
    Path("nets.py").write_text(NETWORKS)
    Path("scale.py").write_text("SCALE = 72")
    arguments = 'network_args={"nUnits": 5, "activation": "ReLU"}'
    assert gnak("train", "--network", "nets.py:Net", "--set", arguments, "--out", "run", *FLAGS)[0] == 0
    assert gnak("evaluate", "nets.py:Net@run", "greedy", "--games", 2)[0] == 0

    Path(edit[0]).write_text(Path(edit[0]).read_text().replace(*edit[1:]))
    assert "has changed" in refusal("train", "--resume", "--out", "run", "--network", "nets.py:Net")
    error = refusal("evaluate", "nets.py:Net@run", "greedy")
    assert "the code of nets.py:Net has changed" in error
    assert gnak(*shlex.split(error.rpartition("gnak ")[2]), "--out", "meant")[0] == 0
    np.testing.assert_equal(*(load_file(f"{run}/weights.safetensors") for run in ("run", "meant")))
    assert load_policy("nets.py:Net@meant").trained_rules == (Rules(pawns=1, max_rounds=1),)


def test_a_class_is_passed_itself_and_a_change_that_no_file_shows_is_refused(monkeypatch):
    run = agents.train(network=Plain, network_args={"width": np.int64(3)}, steps=1, out="run", **SMALL)
    assert json.loads((run / "settings.json").read_text())["settings"]["network_args"] == {"width": 3}
    policy = load_policy(run, network=Plain)
    assert policy.weights["first.weight"].shape == (3, 16)
    monkeypatch.setattr(sys.modules["__main__"], "Plain", Plain, raising=False)
    assert play_match("search:2@__main__:Plain@run", policy, 2).games == 2

    monkeypatch.setitem(globals(), "lead", lambda observations: 0)
    with pytest.raises(ValueError, match="has changed since it was trained"):
        load_policy(run, network=Plain)
    with pytest.raises(ValueError, match="has changed since the run began"):
        agents.train(resume=True, out=run, network=Plain, steps=500)


@pytest.mark.parametrize("role", ["opponent", "partner", "curve_opponents"])
def test_resuming_does_not_run_a_file_that_has_changed(role):
    Path("mine.py").write_text("from helper import act")
    Path("helper.py").write_text("def act(views, masks):\n    return masks.argmax(1)\n")
    agents.train(network=Plain, steps=1, out="run", **SMALL, **{role: "mine.py:act"})
    Path("helper.py").write_text(Path("helper.py").read_text() + "open('ran', 'w').close()")
    with pytest.raises(ValueError, match=f"the {role} mine.py:act has changed"):
        agents.train(resume=True, out="run", network=Plain, steps=500)
    assert not Path("ran").exists()


def test_a_released_run_of_a_users_network_plays_and_resumes_but_not_with_other_code(gnak, refusal):
    for file in (PINS / "own-network").glob("*.txt"):
        shutil.copy(file, file.stem)
    shutil.copytree(PINS / "own-network/run", "run")
    assert gnak("evaluate", "net.py:Net@run", "greedy", "--games", 2)[0] == 0
    Path("scale.py").write_text("SCALE = 36")
    assert "has changed" in refusal("evaluate", "net.py:Net@run", "greedy")
    shutil.copy(PINS / "own-network/scale.py.txt", "scale.py")

    before = run_folder.load(Path("run"))
    assert gnak("train", "--resume", "--out", "run", "--network", "net.py:Net", "--steps", 4500)[0] == 0
    after = run_folder.load(Path("run"))
    assert after.counters["steps"] >= 4500
    assert after.curve[: len(before.curve)] == before.curve
    assert after.state["optimizer/layers.0.weight/step"] > before.state["optimizer/layers.0.weight/step"]
    assert 0 < np.abs(after.weights["layers.0.weight"] - before.weights["layers.0.weight"]).max() < 0.01


def test_a_run_is_trained_under_the_rules_of_the_run_that_it_is_to_beat():
    rival = agents.train(steps=1, hidden=[2], rules=SHORT, out="rival")
    assert load_policy(agents.train(steps=1, hidden=[2], opponent=rival, out="run")).rules == SHORT


def test_tensorboard_forgets_the_steps_that_a_crash_has_undone():
    agents.train(network=Plain, steps=300, out="run", **SMALL)
    checkpoint = Path("run/checkpoint.safetensors").read_bytes()
    agents.train(resume=True, out="run", network=Plain, steps=900)
    Path("run/checkpoint.safetensors").write_bytes(checkpoint)
    agents.train(resume=True, out="run", network=Plain, steps=700)
    steps = [event.step for event in EventAccumulator("run/tensorboard").Reload().Scalars("train/loss")]
    assert steps == sorted(set(steps))
    assert len(steps) == run_folder.load(Path("run")).counters["iterations"]


def test_running_out_of_memory_names_the_setting_and_the_run_goes_on_with_less():
    class Greedy(Plain):
        most_rows = 100

        def forward(self, observations):
            if self.training and len(observations) > Greedy.most_rows:
                torch.empty(2**60, dtype=torch.int8)
            return super().forward(observations)

    with pytest.raises(ValueError, match=r"not enough memory: lower batch_size \(now 128\)"):
        agents.train(network=Greedy, steps=300, out="run", **SMALL | {"batch_size": 128})
    assert not Path("run").exists()
    agents.train(network=Greedy, steps=300, out="run", **SMALL)
    Greedy.most_rows, checkpoint = 32, Path("run/checkpoint.safetensors").read_bytes()
    with pytest.raises(ValueError, match="lower batch_size"):
        agents.train(resume=True, out="run", network=Greedy, steps=600)
    assert Path("run/checkpoint.safetensors").read_bytes() == checkpoint
    agents.train(resume=True, out="run", network=Greedy, steps=600, batch_size=32, games=5)
    assert run_folder.load(Path("run")).counters["steps"] >= 600


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"games": 2**17}, "lower games, rollout_steps or blocks"),
        ({"optimizer": "LBFGS"}, "needs a closure"),
        ({"optimizer": "Adan"}, "unknown optimizer 'Adan'"),
        ({"optimizer_args": {"momentum": 1}}, "Adam refuses optimizer_args"),
        ({"optimizer_args": {"lr": 1}}, "as learning_rate"),
        ({"algo": "mappo", "temperature": 0}, "above 0"),
        ({"network_args": {"depth": 2}}, "unexpected keyword argument 'depth'"),
        ({"network_args": {"width": object()}}, "what JSON can hold"),
        ({"precision": "int4"}, "unknown precision"),
        ({"compile": "yes"}, "true or false"),
        ({"algo": "ppo"}, "trained by td"),
        ({"init": "champion"}, "none of the weights"),
    ],
)
def test_a_bad_setting_is_named_and_leaves_nothing_behind(values, cause):
    with pytest.raises(ValueError, match=cause):
        agents.train(architecture="dense", steps=1, **values)
    assert not os.listdir()


def test_divergence_keeps_the_last_good_weights(gnak):
    flags = ["--architecture", "dense", "--set", 'network_args={"width": 4}', "--set", "learning_rate=1e20"]
    assert "diverged" in gnak("train", *flags, *FLAGS, "--steps", 10**5, "--out", "run")[0]
    assert not load_policy("run").weights["head.weight"].any()


@pytest.mark.parametrize(
    ("values", "weights", "sizes"),
    [
        ({"steps": 1}, 10**5, (2, 256, 1024)),
        ({"steps": 10**7}, 10**5, (2, 1024, 1024)),
        ({"steps": 10**7, "games": 9}, 10**5, (2, 9, 1024)),
        ({"steps": 10**7}, 10**7, (2, 256, 1024)),
        ({}, 10**5, (16, 256, 8192)),
        ({"device": "cuda:1"}, 10**5, (2, 8192, 16384)),
        ({"device": "mps", "games": 100}, 10**5, (2, 100, 4096)),
    ],
)
def test_sizes_follow_the_device_unless_they_are_set(values, weights, sizes):
    settings = for_network(for_cores({"architecture": "dense", **values}, cores=16), weights, values)
    assert (settings.blocks, settings.games, settings.batch_size) == sizes


def test_the_settings_for_a_gpu_also_run_in_small_on_the_cpu():
    small = {"device": "cpu", "compile": False, "network_args": {"width": 8, "blocks": 1}, "curve_opponents": "greedy"}
    run = agents.train(config=ROOT / "settings/gpu.toml", steps=1, out="run", **SMALL, **small)
    assert load_policy(run).design == DenseDesign(SHORT, 8, 1)


def test_the_weights_of_the_run_for_a_gpu_take_under_16_mb():
    design = DenseDesign(Rules(), **tomllib.loads((ROOT / "settings/gpu.toml").read_text())["network_args"])
    NetworkPolicy(design.initial_weights(0), Rules(), design).save(Path("weights.safetensors"))
    assert Path("weights.safetensors").stat().st_size < 16e6


def test_a_run_goes_on_from_its_weights_alone_down_the_same_line_of_rates():
    job, whole, rest = {"architecture": "dense", "network_args": {"width": 8, "blocks": 1}, **SMALL}, {}, {}

    def noting(rates, pause_at=2):
        return lambda now: rates.update({now.steps: now.figures["learning_rate"]}) or now.share > pause_at

    first = agents.train(**job, steps=2000, learning_rate=0.002, out="first", callback=noting(whole, pause_at=0.3))
    (first / "checkpoint.safetensors").unlink()
    with pytest.raises(ValueError, match="go on from its weights, with --init"):
        agents.train(out=first, resume=True)

    left = 2000 - json.loads((first / "settings.json").read_text())["spent"]["steps"]
    job |= {"init": shutil.copy(first / "weights.safetensors", "."), "seed": 1}
    agents.train(**job, steps=left, learning_rate=0.002 * left / 2000, out="second", callback=noting(rest))
    rates = whole | {max(whole) + steps: rate for steps, rate in rest.items()}
    begun_at = np.array([0, *rates][:-2])  # the last rate may be the floor
    assert len(rest) > 3
    assert [*rates.values()][:-1] == pytest.approx(0.002 * (1 - begun_at / 2000))


@settings(max_examples=12)
@given(seeds, any_rules, st.integers(1, 70), st.integers(0, 3))
def test_dense_gives_the_same_logits_without_torch_and_in_any_batch(seed, rules, width, blocks):
    views = np.array([game.observe(game.to_move) for game in running_games(seed, rules, every=4)])
    observations, network = afterstates(views).observations, Dense(rules, width + 1, blocks)
    with torch.no_grad():
        network.head.weight.normal_(generator=torch.Generator().manual_seed(0))
        expected = network(torch.as_tensor(observations).float())[0].numpy()
    weights = to_host(network.state_dict())
    score = DenseDesign.of(weights, rules).scorer(weights)
    logits = score(observations, None)
    assert logits == pytest.approx(expected, abs=1e-3)
    np.testing.assert_array_equal(score(observations[1::3].copy(), None), logits[1::3])


def test_a_stored_run_of_dense_plays_without_torch_resumes_and_starts_another():
    shutil.copytree(DATA / "run-dense", "run")
    script = """
import json, sys
sys.modules["torch"] = None
from agents import load_policy
from tests.support import running_games
print(json.dumps([load_policy("run").act(game) for game in running_games(1, every=20)]))
"""
    assert json.loads(python("-c", script).stdout) == json.loads(Path("run/choices.json").read_text())
    assert load_policy(agents.train(init="run", steps=1, games=2, out="next")).design == load_policy("run").design
    before = run_folder.load(Path("run"))
    after = run_folder.load(agents.train(resume=True, out="run", steps=before.counters["steps"] + 1))
    assert after.state["optimizer/head.weight/step"] > before.state["optimizer/head.weight/step"]
    assert 0 < np.abs(after.weights["head.weight"] - before.weights["head.weight"]).max() < 0.001


@pytest.mark.slow
def test_a_copy_of_dense_is_a_users_network_with_the_same_weights():
    shutil.copy(ROOT / "agents/network/dense.py", "my_dense.py")
    run = {**SMALL, "steps": 300, "network_args": {"width": 8, "blocks": 1}}
    ours, theirs = (
        agents.train(architecture="dense", out="a", **run),
        agents.train(network="my_dense.py:Dense", out="b", **run),
    )
    np.testing.assert_equal(*(load_file(run / "weights.safetensors") for run in (ours, theirs)))


class AsPeopleWrite(nn.Module):
    def __init__(self):
        super().__init__()
        self.places, self.unused = nn.Embedding(64, 4, sparse=True), nn.Parameter(torch.empty(0))
        self.first, self.tied = nn.Linear(4, 4), nn.Linear(4, 4)
        self.tied.weight, self.scale = self.first.weight, nn.Parameter(torch.ones(8, dtype=torch.bfloat16))
        self.last = nn.utils.parametrizations.weight_norm(nn.Linear(4, 1))
        self.register_buffer("mask", torch.tensor([0, 0, 0, -torch.inf]))

    def forward(self, observations):
        hidden = self.tied(self.first(self.places(observations[:, :16].long()).mean(1))) + self.mask
        return [self.last(hidden.relu()).squeeze(), observations[:, :8] / 48 * self.scale]


def test_a_network_as_people_write_them_resumes_exactly_and_values_a_single_row(monkeypatch):
    run = {**SMALL, "network": AsPeopleWrite, "steps": 900}
    assert weights_of(stopped_and_resumed(monkeypatch, **run)) == weights_of(agents.train(out="whole", **run))
    policy, turns = load_policy("whole", network=AsPeopleWrite), afterstates(GameBatch(2, rules=SHORT).observations)
    assert policy.value(turns.observations[:1]) == pytest.approx(policy.value(turns.observations)[:1])


class Faulty(Plain):
    def __init__(self, fault):
        super().__init__()
        nn.init.zeros_(self.last.weight)
        self.fault, self.lock = fault, threading.Lock() if fault == "lock" else None
        self.factors = torch.randn(1) if fault == "random" else 1
        if fault == "complex":
            self.factors = nn.Parameter(torch.ones(1, dtype=torch.cfloat))

    def forward(self, observations):
        mean = observations.mean(0) if self.fault == "mixing" else 0
        return self.last(self.first(((observations - mean) * self.factors).real[:, :16]))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("random", "register_buffer"), ("mixing", "the other rows"), ("lock", "copied"), ("complex", "Adam")],
)
def test_a_network_that_would_fail_or_mislead_later_is_refused_before_it_trains(fault, cause):
    with pytest.raises(ValueError, match=cause):
        agents.train(network=Faulty, network_args={"fault": fault}, steps=1, **SMALL)
    assert not os.listdir()


def test_the_inputs_of_dense_are_the_same_where_dividing_multiplies_by_the_reciprocal(monkeypatch):
    """CUDA does that."""
    encode, observations = Dense(Rules()).encode, torch.tensor(probe_afterstates(Rules())).float()
    exact, divide = encode(observations)[0], torch.Tensor.__truediv__
    monkeypatch.setattr(torch.Tensor, "__truediv__", lambda tensor, by: tensor * divide(torch.ones(()), by))
    torch.testing.assert_close(encode(observations)[0], exact)


def test_the_compiled_code_is_what_plays_and_learns_in_each_trial_of_a_sweep(monkeypatch):
    calls, compile_ = [], torch.compile

    def counting(graph, examples):
        return lambda *inputs: calls[-1].update([torch.is_grad_enabled()]) or graph(*inputs)

    monkeypatch.setattr(torch, "compile", lambda function, **options: compile_(function, backend=counting, **options))
    for width, budget in enumerate([{"steps": 300}, {"minutes": 0.002, "threads": 6}, {"steps": 300}], 2):
        calls.append(Counter())
        with torch_threads(2), torch._dynamo.config.patch(recompile_limit=3):
            agents.train(network=Plain, network_args={"width": width}, compile=True, **SMALL, **budget)
        assert calls[-1][True] > 1
        assert calls[-1][False] > 8


def test_a_compiler_that_fails_is_not_blamed_on_the_network(monkeypatch):
    def failing(graph, examples):
        raise OSError("no working C++ compiler")

    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=failing))
    with pytest.raises(ValueError, match=r"^torch.compile failed.*set compile = false"):
        agents.train(network=Plain, compile=True, steps=1, **SMALL)


@pytest.mark.slow
def test_a_compiled_network_learns_what_the_plain_one_does():
    run = {**SMALL, "architecture": "dense", "network_args": {"width": 8, "blocks": 1}, "steps": 100}
    plain, compiled = (load_policy(agents.train(out=str(is_on), compile=is_on, **run)) for is_on in (False, True))
    assert plain.weights["head.weight"].any()
    assert compiled.weights["head.weight"] == pytest.approx(plain.weights["head.weight"], abs=1e-4)
