"""Ray on a loopback cluster: the gain from a second worker, the overhead, and the bytes that travel."""

import argparse
import json
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from statistics import median
from typing import Any

import numpy as np
import torch

from agents.evaluation import chunks
from agents.evaluation.chunks import DECISIONS
from agents.evaluation.match import Protocol
from agents.evaluation.teams import load_team
from agents.hosting.cluster import Cluster
from agents.training.collector import Collector, Task
from agents.training.learner import POLICY
from agents.training.loop import Loop
from agents.training.networks import untrained
from agents.training.settings import Settings
from benchmarks.loopback import is_isolated, isolated, ray_nodes
from gnak_env import Rules


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def search_match(policy: str, games: int, repeats: int) -> dict[str, float]:
    """One worker is the same cluster with one node's core reserved."""
    seconds: dict[str, list[float]] = {"local": [], "one_worker": [], "two_workers": []}
    with ray_nodes(2) as nodes, Cluster(nodes.address) as cluster:
        import ray

        def play(count: int, on: Cluster | None) -> float:
            protocol = Protocol(count, batch_size=2, cluster=on)
            first, second = protocol.load_teams([policy, "champion"])
            return timed(lambda: protocol.play(first, second))[0]

        play(2, None)
        play(8, cluster)  # both workers load their kernels
        for _ in range(repeats):
            seconds["local"].append(play(games, None))
            seconds["two_workers"].append(play(games, cluster))
            held = ray.util.placement_group([{"CPU": 1}])
            ray.get(held.ready())
            seconds["one_worker"].append(play(games, cluster))
            ray.util.remove_placement_group(held)
        round_trip = median(timed(lambda: cluster.submit(int).result())[0] for _ in range(50))

    def ratio(top: str, bottom: str) -> float:
        return median(a / b for a, b in zip(seconds[top], seconds[bottom], strict=True))

    return {
        **{f"seconds_{name}": median(each) for name, each in seconds.items()},
        "two_workers_over_one": ratio("one_worker", "two_workers"),
        "one_worker_time_over_local": ratio("one_worker", "local"),
        "empty_task_seconds": round_trip,
    }


def evaluation_bytes() -> dict[str, float]:
    task = load_team("champion"), load_team("greedy"), chunks.Chunk(0, Rules(), np.arange(512))
    played = chunks.play_chunk(*task)
    decisions = int(played["events"][:, :, DECISIONS].sum())
    return {"bytes_out": len(pickle.dumps(task)) / decisions, "bytes_back": len(pickle.dumps(played)) / decisions}


def training_costs() -> dict[str, float]:
    """For each decision that the default TD network learns from."""
    torch.set_num_threads(1)
    settings = Settings.from_dict({"algo": "td"})
    with closing(Loop(settings, untrained(settings))) as learner:
        while learner.counters["steps"] < 300_000:  # until its games are as long as a good player's
            learner.learn(learner.play(0), 0)
        learner.settle()
        collector = Collector(settings, 0, None, None, None)
        task = Task(learner.algorithm, {POLICY: learner.policy()}, settings.games, 0, 0, None)
        playing, played = timed(lambda: collector.play(task))
        learning, _ = timed(lambda: learner.learn([played], 0))
    per_block = {
        "play_microseconds": playing * 1e6,
        "learn_microseconds": learning * 1e6,
        "bytes_out": len(pickle.dumps((collector, task))),
        "bytes_back": len(pickle.dumps(played)),
    }
    return {name: amount / len(played.experience) for name, amount in per_block.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--policy", default="search:8")
    parser.add_argument("--games", type=int, default=24)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if not is_isolated():
        sys.exit(subprocess.call(isolated([sys.executable, "-m", "benchmarks.scaling", *sys.argv[1:]])))
    match = search_match(arguments.policy, arguments.games, arguments.repeats)
    print(json.dumps({"match": match, "evaluation": evaluation_bytes(), "training": training_costs()}, indent=2))


if __name__ == "__main__":
    main()
