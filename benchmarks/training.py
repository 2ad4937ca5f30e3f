"""Where training's time goes, its decisions a second, and how soon it wins 55% against greedy."""

import argparse
import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from agents import play_match
from agents.policies.network import NetworkPolicy
from agents.sb3 import TeamVecEnv
from agents.training import experience
from agents.training.cores import for_cores
from agents.training.defaults import DEFAULT_MINUTES
from agents.training.learner import Learner
from agents.training.loop import Loop
from agents.training.networks import untrained
from agents.training.ppo.learner import PPOLearner
from agents.training.settings import Settings
from gnak_env import GameBatch

ALGORITHMS: dict[str, type[Learner[Any]]] = {"td": Loop, "mappo": Loop, "ppo": PPOLearner}
TARGET = 0.55
CHECK_GAMES, CHECK_SEED = 1000, 3_000_003
SAMPLE_RATE = 500  # a second


def time_calls(owner: object, method: str, seconds: Counter[str], key: str) -> None:
    """Add the processor time of each call of a method to `seconds[key]`."""
    original = getattr(owner, method)

    @functools.wraps(original)
    def timed(*args: Any, **kwargs: Any) -> Any:
        start = time.thread_time()
        try:
            return original(*args, **kwargs)
        finally:
            seconds[key] += time.thread_time() - start  # type: ignore[assignment]

    setattr(owner, method, timed)


def seconds_with_gil(seconds: float) -> Callable[[], float]:
    """Starts sampling this process from outside, and returns a function that waits for the result."""
    file = Path(tempfile.mkdtemp(), "samples")
    flags = ["--gil", "--nonblocking", "--format=raw", f"--rate={SAMPLE_RATE}", f"--duration={int(seconds)}"]
    command = [
        str(Path(sys.executable).with_name("py-spy")),
        "record",
        *flags,
        f"--output={file}",
        f"--pid={os.getpid()}",
    ]
    sampler = subprocess.Popen(command, stdout=subprocess.DEVNULL)

    def result() -> float:
        if sampler.wait():
            sys.exit("py-spy could not sample this process")
        return sum(int(line.split()[-1]) for line in file.read_text().splitlines()) / SAMPLE_RATE

    return result


def serial_shares(spent: Counter[str], seconds: int = 15) -> dict[str, float]:
    """Of the processor time of TD, with the blocks and batches that it has on 16 cores. One thread plays."""
    settings = replace(for_cores({}, 16), blocks=2, threads=1)
    with closing(Loop(settings, untrained(settings))) as learner:
        learner.counters["iterations"] = settings.games  # so that the blocks have their full size at once
        for _ in range(2):
            learner.learn(learner.play(0), 0)
        spent.clear()
        with_gil, start, processor_start = seconds_with_gil(seconds), time.perf_counter(), time.process_time()
        while time.perf_counter() - start < seconds:
            learner.learn(learner.play(0), 0)
        processor, sampled = time.process_time() - processor_start, seconds / (time.perf_counter() - start)
    return {
        "share_with_the_gil": round(with_gil() / (processor * sampled), 3),
        "share_in_serial_kernels": round(spent["serial"] / processor, 3),
    }


def measure(algo: str, seconds: float, spent: Counter[str]) -> dict[str, Any]:
    settings = Settings.from_dict({"algo": algo})
    first = untrained(settings)
    with closing(ALGORITHMS[algo](settings, first)) as warm_up:
        warm_up.learn(warm_up.play(0), 0)

    snapshots = []
    with closing(ALGORITHMS[algo](settings, first)) as learner:
        spent.clear()
        start, processor_start = time.perf_counter(), time.process_time()
        while (elapsed := time.perf_counter() - start) < seconds:
            learner.learn(learner.play(share := elapsed / 60 / DEFAULT_MINUTES), share)
            snapshots.append((time.perf_counter() - start, learner.result().weights))
        processor = time.process_time() - processor_start
        environment = spent["vec_env"] - spent["opponent"] if algo == "ppo" else spent["batch"]

    # The matches come afterwards, so that they take no time from the run.
    seconds_to_target, checked_at = None, -1.0
    for at, snapshot in snapshots:
        if at - checked_at >= 1:
            checked_at, policy = at, learner.policy(snapshot)
            if play_match(policy, "greedy", CHECK_GAMES, CHECK_SEED, threads=2).interval[0] >= TARGET:
                seconds_to_target = round(at, 1)
                break
    return {
        "algo": algo,
        "decisions_per_second": round(learner.counters["steps"] / elapsed),
        "environment_share_of_processor_time": round(environment / processor, 3),
        "seconds_to_55_percent": seconds_to_target,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=40, help="of each algorithm's default run")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    spent: Counter[str] = Counter()
    time_calls(TeamVecEnv, "step_wait", spent, "vec_env")
    time_calls(TeamVecEnv, "env_method", spent, "vec_env")
    time_calls(NetworkPolicy, "act_batch", spent, "opponent")
    for method in ("__init__", "_step"):
        time_calls(GameBatch, method, spent, "batch")
    for algo in ALGORITHMS:
        print(json.dumps(measure(algo, arguments.seconds, spent)), flush=True)
    time_calls(experience, "_unpack", spent, "serial")
    print(json.dumps(serial_shares(spent)))


if __name__ == "__main__":
    main()
