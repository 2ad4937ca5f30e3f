"""The table for a paper: td, ppo, and mappo with each critic, on several seeds at one budget, with their curves."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import agents
from agents.cli import main as gnak
from agents.hosting.cluster import default_threads

MATCH_SEED = 20270101
METHODS: dict[str, dict[str, Any]] = {
    "td": {},
    "mappo-own": {"algo": "mappo", "critic": "own"},
    "mappo-state": {"algo": "mappo", "critic": "state"},
    "mappo-plain": {"algo": "mappo", "critic": "own", "value_weight": 0},
    "ppo": {"algo": "ppo"},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000, help="of each run (default: %(default)s)")
    parser.add_argument("--seeds", type=int, default=5, help="default: %(default)s")
    parser.add_argument("--games", type=int, default=2000, help="of each match (default: %(default)s)")
    parser.add_argument("--out", type=Path, default=Path("runs/algorithms"), help="keeps the runs and the report")
    arguments = parser.parse_args()

    job = {"steps": arguments.steps, "curve_opponents": "heuristic", "curve_games": 200, "threads": 1, "resume": "auto"}
    with ProcessPoolExecutor(default_threads(), get_context("spawn")) as pool:  # a run for each core
        runs = [
            pool.submit(agents.train, out=arguments.out / f"{name}-{seed}", seed=seed, **job, **METHODS[name])
            for name, seed in product(reversed(METHODS), range(arguments.seeds))  # the slowest first
        ]
        for run in runs:
            run.result()
    groups = [f"{name}={arguments.out / name}-[0-9]*" for name in METHODS]
    options = {"against": "heuristic", "games": arguments.games, "seed": MATCH_SEED, "report": arguments.out / "report"}
    gnak(["compare", *groups, *(f"--{flag}={value}" for flag, value in options.items())])


if __name__ == "__main__":
    main()
