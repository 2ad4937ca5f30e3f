"""Tests on a real two-node Ray cluster. test_ray.py runs them, in a network namespace of their own."""

import contextlib
import json
import os
import socket
import threading
import time
from pathlib import Path

import pytest

from agents.hosting.cluster import Cluster
from agents.loading.names import NETWORKS
from benchmarks.loopback import is_isolated, ray_nodes
from gnak_env import Game
from tests.agents.policies.test_memory import REMEMBERING
from tests.support import ROOT

# It removes its own files once loaded, so no worker can read them.
VANISHING = """
import os
from agents import load_policy
from my_helper import pick

network = load_policy("weights.safetensors")

def act(observations, masks):
    return pick(network, observations, masks)

if os.path.exists("vanish"):
    for name in (__file__, "my_helper.py", "weights.safetensors"):
        os.remove(name)
"""
# The first time that it is asked about a late position for a Ray worker, it does what `harm` says.
HARMFUL = """
import os, signal, time
from pathlib import Path

MARK = Path("harmed").resolve()

def act(observations, masks):
    if "RAY_RAYLET_PID" in os.environ and masks[:, 94:126].any() and not MARK.exists():
        MARK.write_text(os.environ["RAY_RAYLET_PID"])
        worker = os.getppid()
        {harm}
    return masks.argmax(axis=1)
"""


@pytest.fixture(scope="module")
def nodes():
    with ray_nodes(2) as started:
        yield started


@pytest.fixture(autouse=True)
def only_loopback():
    assert is_isolated()


@pytest.fixture
def results(gnak):
    def run(*arguments):
        code, out, error = gnak("evaluate", *arguments, "--json", "--csv", "games.csv")
        assert code == 0, error
        outcome = json.loads(out)
        for policy in outcome["policies"]:
            del policy["seconds_per_decision"]
        return outcome, Path("games.csv").read_text()

    return run


@pytest.mark.slow
def test_ray_local_gives_the_local_result(results):
    match = "greedy", "random", "--games", 20
    assert results(*match, "--ray", "local") == results(*match)


@pytest.mark.slow
def test_ray_local_keeps_to_the_jobs_cores():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        with Cluster("local") as cluster:
            assert cluster.cores == 1
    finally:
        os.sched_setaffinity(0, cores)


@pytest.mark.slow
def test_a_policy_with_memory_gives_the_local_result(nodes, results):
    Path("mine.py").write_text(REMEMBERING.replace("True", "False"))
    match = "mine.py:Remembering", "random", "--games", 8, "--rules", "max_rounds=3"
    assert results(*match, "--ray", nodes.address, "--batch-size", 2) == results(*match)


def test_a_tournament_gives_the_local_result_with_no_shared_files(nodes, results):
    Path("weights.safetensors").write_bytes(NETWORKS["champion"].read_bytes())
    Path("my_helper.py").write_text("def pick(network, *views):\n    return network(*views)")
    Path("mine.py").write_text(VANISHING)
    tournament = "weights.safetensors", "mine.py:act+random", "greedy", "--games", 20
    local = results(*tournament)
    Path("vanish").touch()
    assert results(*tournament, "--ray", nodes.address, "--batch-size", 6) == local
    assert not Path("mine.py").exists()


@pytest.mark.parametrize("victim", ["worker", "os.getpid()"])
@pytest.mark.slow
def test_a_killed_worker_or_policy_costs_only_its_block(nodes, results, victim):
    Path("mine.py").write_text(HARMFUL.format(harm=f"os.kill({victim}, signal.SIGKILL)"))
    match = "mine.py:act", "random", "--games", 16, "--batch-size", 4
    assert results(*match, "--ray", nodes.address) == results(*match)
    assert Path("harmed").exists()


@pytest.mark.slow
def test_a_failing_policy_is_reported_as_it_is_locally(nodes, gnak):
    Path("mine.py").write_text("def act(observations, masks):\n    return masks.argmin(axis=1)")
    code, _, error = gnak("evaluate", "mine.py:act", "greedy", "--games", 4, "--ray", nodes.address)
    assert code == 2
    assert "the policy mine.py:act returned what cannot be played" in error
    assert Game.from_file("failure-1.json").to_move


@pytest.mark.parametrize(
    "kind",
    [
        "--algo=td",
        pytest.param("--algo=ppo", marks=pytest.mark.slow),
        pytest.param(f"--network={ROOT}/examples/own_network.py:Net", marks=pytest.mark.slow),
    ],
)
def test_training_gives_the_local_weights(nodes, gnak, kind):
    options = "train", kind, "--steps", 6000, "--set", "hidden=[8]", "--set", "games=32", "--curve-games", 2
    assert gnak(*options, "--out", "local")[0] == gnak(*options, "--out", "ray", "--ray", nodes.address)[0] == 0
    assert Path("ray/weights.safetensors").read_bytes() == Path("local/weights.safetensors").read_bytes()


@pytest.mark.slow
def test_a_lost_node_costs_only_its_blocks(nodes, results):
    (node,) = nodes.worker_nodes
    raylet = str(node.all_processes["raylet"][0].process.pid)
    stall = f"time.sleep(60) if MARK.read_text() == {raylet!r} else MARK.unlink()"
    Path("mine.py").write_text(HARMFUL.format(harm=stall))

    def remove_the_node_once_it_stalls():
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            time.sleep(0.05)
            with contextlib.suppress(FileNotFoundError):
                if Path("harmed").read_text() == raylet:
                    nodes.remove_node(node, allow_graceful=False)
                    return

    remover = threading.Thread(target=remove_the_node_once_it_stalls, daemon=True)
    remover.start()
    match = "mine.py:act", "random", "--games", 100, "--batch-size", 2
    on_ray = results(*match, "--ray", nodes.address)
    remover.join()
    assert not nodes.worker_nodes
    assert on_ray == results(*match)


@pytest.mark.slow
def test_an_unreachable_cluster_is_a_clear_error(refusal, monkeypatch):
    monkeypatch.setattr("agents.hosting.cluster._ANSWER_SECONDS", 3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        assert "no Ray of this version answers" in refusal("evaluate", "greedy", "random", "--ray", address)
    assert f"cannot reach a Ray cluster at {address}" in refusal("train", "--ray", address)
    assert "HOST:PORT" in refusal("train", "--ray", "nonsense")
    assert not Path("runs").exists()
