"""What a process for each copy of a named policy costs, against the same policy passed in Python."""

import argparse
import runpy
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from agents import load_policy, play_match
from gnak_env import TeamEnv

POLICIES = """
def batch(observations, masks):
    return masks.argmax(axis=1)

class OneGame:
    def act(self, game):
        return game.legal_actions()[0]
"""
NETWORK = """
import torch

torch.set_num_threads(1)
net = torch.nn.Sequential(torch.nn.LazyLinear(256), torch.nn.ReLU(), torch.nn.Linear(256, 127))

@torch.no_grad()
def network(observations, masks):
    return net(torch.from_numpy(observations).float()).masked_fill(~torch.from_numpy(masks), -1e9).argmax(1).numpy()
"""


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The least of the repeats."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def steps(opponent: Any) -> Callable[[], None]:
    (env := TeamEnv(opponent=opponent)).reset(seed=0)

    def play() -> None:
        for _ in range(1000):
            if any(env.step(env.action_masks().argmax())[2:4]):
                env.reset()

    return play


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as folder:
        (plain := Path(folder, "plain.py")).write_text(POLICIES)
        (network := Path(folder, "network.py")).write_text(NETWORK)
        load = partial(load_policy, f"{plain}:batch")
        print(f"the first load {seconds(load):.3f} s, a later one {seconds(load, repeats + 1):.3f} s")
        for file, name, games in ((plain, "batch", 2000), (plain, "OneGame", 20), (network, "network", 2000)):
            found = runpy.run_path(str(file))[name]
            ways = {"named": load_policy(f"{file}:{name}"), "passed": found() if isinstance(found, type) else found}
            for way, policy in ways.items():
                match = seconds(partial(play_match, policy, "greedy", games), repeats)
                step = seconds(steps(policy), repeats)
                print(f"{name}, {way}: {games} games {match:.2f} s, a TeamEnv step {step:.3f} ms")


if __name__ == "__main__":
    main()
