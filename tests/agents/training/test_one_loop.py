"""Every algorithm trains every network, with every option."""

import json
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from torch import nn

import agents
from agents.training import run_folder
from agents.training.cores import for_cores
from gnak_env import Rules
from tests.agents.training.test_torch_networks import Plain, lead
from tests.support import DATA

JOB = {"rules": Rules(pawns=1, track_length=48), "games": 8, "rollout_steps": 24, "batch_size": 64, "steps": 900}
JOB |= {"curve_games": 2, "curve_steps": 10**6, "curve_opponents": "random", "threads": 1}


class OfOneWidth(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(209, 8), nn.ReLU(), nn.Dropout(0.1), nn.Linear(8, 9))

    def forward(self, observations):
        outputs = self.layers(observations / 16)
        return outputs[:, 0] + lead(observations), outputs[:, 1:]


NETWORKS = {
    "gated": {"hidden": [8], "features": ["board", "hand"]},
    "dense": {"architecture": "dense", "network_args": {"width": 8, "blocks": 1}},
    "own": {"network": OfOneWidth},
}
ON = {"between_hands": True, "averaging": 1, "pool_share": 0.5, "max_gradient_norm": 0.01, "auxiliary_weight": 0.5}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def trained(**settings):
    return (agents.train(**JOB | settings) / "weights.safetensors").read_bytes()


def paused_and_resumed(**settings):
    job = settings | {"out": "paused", "resume": "auto"}
    trained(**job, callback=lambda now: now.share > 0.4)
    assert run_folder.load(Path("paused")).counters["steps"] < JOB["steps"]
    return trained(**job | {"threads": 3})


@pytest.mark.parametrize("network", NETWORKS)
def test_each_option_changes_the_weights_of_each_network(network):
    def first_weights(**changes):
        run = agents.train(**JOB | NETWORKS[network] | ON | {"lookahead": 1} | changes)
        return np.concatenate([each.ravel() for _, each in sorted(load_file(run / "weights.safetensors").items())])

    with_all = first_weights()
    for option in (*ON, "lookahead"):
        assert not np.array_equal(first_weights(**{option: False if option == "between_hands" else 0}), with_all), (
            option
        )


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize(
    "algorithm", [{"lookahead": 1}, {"algo": "mappo"}, {"algo": "mappo", "critic": "state"}], ids=str
)
def test_the_weights_depend_neither_on_a_stop_nor_on_the_threads(network, algorithm):
    job = NETWORKS[network] | ON | algorithm
    assert paused_and_resumed(**job) == trained(**job)


OPTIMIZERS = [name for name, each in vars(torch.optim).items() if isinstance(each, type)]


@pytest.mark.parametrize("name", sorted({*OPTIMIZERS} - {"Optimizer", "LBFGS"}))
def test_every_optimizer_learns_and_resumes_exactly(name):
    arguments = {"SGD": {"momentum": 0.9}, "AdamW": {"betas": [0.8, 0.9], "weight_decay": 0.01}}.get(name, {})
    job = {
        "optimizer": name.lower(),
        "optimizer_args": arguments,
        **(NETWORKS["gated"] if len(name) % 2 else {"network": Plain}),
    }
    assert paused_and_resumed(**job) == trained(**job)
    run = run_folder.load(Path("paused"))
    untrained = load_file(agents.train(**JOB | job | {"learning_rate": 1e-9, "steps": 1}) / "weights.safetensors")
    assert run.settings.optimizer == name
    assert all(np.abs(run.weights[key] - untrained[key]).max() > 1e-7 for key in untrained if key.endswith("weight"))


def test_runs_in_threads_of_one_process_give_the_weights_of_a_run_alone():
    jobs = [{"network": OfOneWidth, "batch_size": 16}, {"network": OfOneWidth, "batch_size": 16}, NETWORKS["gated"]]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda job: trained(**job), jobs))
    assert together == [alone := trained(**jobs[0]), alone, trained(**jobs[2])]


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize(
    "option", [{"lookahead": 0.5}, {"pool_share": 0.5}, {"opponent": "greedy"}, {"optimizer": "SGD"}], ids=str
)
def test_an_option_changes_no_other_setting(network, option):
    values = {name: "it" if name == "network" else value for name, value in NETWORKS[network].items()}
    plain, changed = (vars(for_cores(values | more, cores=8)) for more in ({}, option))
    assert {name: value for name, value in changed.items() if value != plain[name]} == option


@pytest.mark.parametrize("network", [{}, {"network": Plain}], ids=["gated", "own"])
def test_a_short_run_against_an_opponent_is_mostly_against_it(network):
    choices, steps = [], []

    def opponent(observations, masks):
        choices.append((masks.sum(axis=1) > 1).sum())
        return masks.argmax(axis=1)

    job = {name: JOB[name] for name in ("rules", "curve_games", "curve_steps")} | network
    agents.train(**job, opponent=opponent, steps=20_000, callback=lambda now: steps.append(now.steps))
    assert sum(choices) > 0.8 * steps[-1]


def test_the_average_leaves_the_buffers_of_spectral_norm_whole():
    class Normed(OfOneWidth):
        def __init__(self):
            super().__init__()
            nn.utils.parametrizations.spectral_norm(self.layers[0])

    lengths = []

    def measure(now):
        lengths.append(np.linalg.norm(now.policy.weights["layers.0.parametrizations.weight.0._u"]))

    trained(network=Normed, averaging=1, learning_rate=0.05, callback=measure)
    assert lengths == pytest.approx([1] * len(lengths), abs=1e-5)


def test_an_object_that_plays_in_training_and_on_the_curve_is_never_asked_twice_at_once():
    inside = threading.Lock()

    def player(observations, masks):
        assert inside.acquire(blocking=False)
        time.sleep(0.0005)
        inside.release()
        return masks.argmax(axis=1)

    trained(**NETWORKS["gated"], opponent=player, curve_opponents=player, curve_steps=100, steps=400, threads=2)


def test_a_run_of_mappo_is_no_value_function_and_starts_another_with_its_own_objective():
    run = agents.train(**JOB, algo="mappo", temperature=0.5, value_weight=0, critic="state", network=Plain)
    with pytest.raises(ValueError, match="search needs"):
        agents.Search(agents.load_policy(run, network=Plain))
    settings = json.loads((agents.train(init=run, network=Plain, steps=0) / "settings.json").read_text())["settings"]
    assert [settings[name] for name in ("algo", "temperature", "value_weight", "critic")] == ["mappo", 0.5, 0, "state"]


def test_no_two_threads_are_inside_one_instance_of_a_users_module():
    class Keeping(OfOneWidth):
        def forward(self, observations):
            self.kept = observations
            time.sleep(0.0005)
            return super().forward(self.kept)

    assert trained(network=Keeping, threads=2, steps=400) == trained(network=Keeping, steps=400)


def test_the_ratios_of_mappo_are_1_for_the_weights_that_played_despite_dropout():
    job = {"network": Plain, "network_args": {"dropout": 0.3}, "algo": "mappo", "learning_rate": 1e-9, "steps": 200}
    losses = [[], []]
    for found, clip_range in zip(losses, (0.001, 1), strict=True):
        trained(**job, clip_range=clip_range, callback=lambda now, found=found: found.append(now.figures["loss"]))
    assert losses[0] == pytest.approx(losses[1], abs=1e-7)


def test_the_critic_of_the_state_reads_the_other_hands_though_a_users_class_would_not():
    class Told(Plain):
        def __init__(self, rules):
            super().__init__()

    job = {"network": Told, "algo": "mappo", "steps": 400}
    assert trained(**job, critic="state") != trained(**job, critic="own")


def test_roll_outs_too_short_to_learn_from_are_refused():
    with pytest.raises(ValueError, match="rollout_steps"):
        trained(**NETWORKS["gated"], games=1, rollout_steps=2)


def test_a_stored_checkpoint_of_version_2_resumes_with_its_critic():
    before = run_folder.load(shutil.copytree(DATA / "run-mappo", Path("run")))
    after = run_folder.load(agents.train(resume=True, out="run", steps=before.counters["steps"] + 1))
    assert after.state["optimizer/critic/sparse/step"] > before.state["optimizer/critic/sparse/step"]
    assert 0 < np.abs(after.state["more/critic/sparse"] - before.state["more/critic/sparse"]).mean() < 0.001
