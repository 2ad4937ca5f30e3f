"""What the process of a named policy costs, against the same policy passed in Python."""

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
        for file, name, games in ((plain, "batch", 4000), (plain, "OneGame", 20), (network, "network", 2000)):
            found = runpy.run_path(str(file))[name]
            passed, named = found() if isinstance(found, type) else found, f"{file}:{name}"
            print(f"{name}: loading takes {seconds(partial(load_policy, named), repeats):.2f} s")
            for opponent in ("greedy", "random"):  # a match by name includes the loading
                matches = [partial(play_match, policy, opponent, games) for policy in (named, passed)]
                times = [[seconds(match) for match in matches] for _ in range(repeats)]
                by_name, itself = map(min, zip(*times, strict=True))
                print(f"  {games} games against {opponent}: {by_name:.2f} s by name, {itself:.2f} s passed")
            by_name, itself = (seconds(steps(policy), repeats) for policy in (load_policy(named), passed))
            print(f"  a TeamEnv step: {by_name:.3f} ms by name, {itself:.3f} ms passed")


if __name__ == "__main__":
    main()
