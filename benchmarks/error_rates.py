"""How often the figures of `gnak analyse` put the built-in policies in their true order, from a few games of each."""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np

import agents
from agents.evaluation.mistakes import DEFAULT_JUDGE, analyse
from gnak_env import read_records

LADDER = ("champion-2", "champion", "heuristic", "greedy", "random")  # the strongest first, by matches
OPPONENTS = ("random", "heuristic", "champion")
FIGURES = ("error_rate", "loss_per_game")
SEED = 6_000_037


def figures(policy: str, opponent: str, games: int, samples: int, seed: int) -> list[list[float]]:
    """`[samples, figures]`, each sample from games of its own."""
    judge, player = agents.load_policy(DEFAULT_JUDGE), agents.load_policy(policy)
    player.name = "judged"
    with tempfile.TemporaryDirectory() as folder:
        agents.evaluate(
            player, opponent, games=games * samples, seed=seed, record=(file := Path(folder, "games.jsonl"))
        )
        records = list(read_records(file))
    analyses = (analyse(judge, records[first : first + games], 0) for first in range(0, len(records), games))
    return [[each[name] for name in FIGURES] for players in analyses for each in players if each["name"] == "judged"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=10, help="of each policy in a sample (default: %(default)s)")
    parser.add_argument("--samples", type=int, default=20, help="default: %(default)s")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*every game twice")  # a policy against itself, under another name
    games, samples = arguments.games + arguments.games % 2, arguments.samples
    for opponent in OPPONENTS:
        table = np.array([figures(each, opponent, games, samples, SEED + place) for place, each in enumerate(LADDER)])
        for name, values in zip(FIGURES, table.transpose(2, 1, 0), strict=True):
            means = ", ".join(f"{policy} {mean:.3g}" for policy, mean in zip(LADDER, values.mean(axis=0), strict=True))
            in_order = (np.diff(values) > 0).all(axis=1).sum()
            print(f"against {opponent}, {name} is in order in {in_order} of {samples} samples: {means}", flush=True)


if __name__ == "__main__":
    main()
