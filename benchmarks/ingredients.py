"""What each ingredient of TD training is worth: a short run with one change plays the same run without it."""

import argparse
import json
from pathlib import Path
from typing import Any

from agents.policies.network.inputs import GROUPS

from agents import play_match
from agents.commands.options import usable_cores
from agents.training import run_folder
from agents.training.trainer import resume, train

MATCH_SEED = 5_000_011
BASE_SEED, CHANGED_SEED = 11, 12
CHANGES: dict[str, dict[str, Any]] = {
    "nothing": {},  # another seed, which shows the noise between runs
    **{f"no-{group}": {"hide_features": [group]} for group in GROUPS if group != "board"},
    "pool": {"pool_share": 0.25},
    "lookahead": {"lookahead": 0.5},
    "narrow": {"hidden": [16, 32]},
    "wide": {"hidden": [192, 32]},
}


def trained(folder: Path, settings: dict[str, Any]) -> Path:
    """A run that is already there is finished or used as it is."""
    return resume(folder, settings) if folder.exists() else train(settings, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("changes", nargs="*", metavar="CHANGE", help=f"of {', '.join(CHANGES)} (default: all)")
    parser.add_argument("--steps", type=int, default=2_000_000, help="of each run (default: %(default)s)")
    parser.add_argument("--games", type=int, default=6000, help="of each match (default: %(default)s)")
    parser.add_argument("--out", type=Path, default=Path("runs/ingredients"), help="keeps the runs")
    arguments = parser.parse_args()
    for name in set(arguments.changes) - set(CHANGES):
        parser.error(f"unknown change {name!r}")

    base = trained(arguments.out / "base", {"steps": arguments.steps, "seed": BASE_SEED})
    for name in arguments.changes or CHANGES:
        run = trained(arguments.out / name, {"steps": arguments.steps, "seed": CHANGED_SEED, **CHANGES[name]})
        match = play_match(run, base, arguments.games, MATCH_SEED, threads=usable_cores())
        figures = {"win_rate": match.win_rate, "interval": match.interval, "games": match.games}
        time = run_folder.load(run).seconds / run_folder.load(base).seconds
        print(json.dumps({"change": name, **figures, "training_time_over_base": time}), flush=True)


if __name__ == "__main__":
    main()
