"""Trains a best response for each partner, and measures it beside the champion. Both play against the champion."""

import argparse
import json
from pathlib import Path
from typing import Any

import agents
from agents.evaluation.schedules.suite import SUITES
from agents.policies.partners import STYLES
from benchmarks.ingredients import PLAIN_TD

CHOOSING_SEED = 7_000_003  # the suite's own deals play no part in which partners it keeps
RESPONSE: dict[str, Any] = PLAIN_TD | {
    "hidden": (192, 32),
    "init": "champion",
    "opponent": "champion",
    "learning_rate": 5e-4,
    "seed": 1,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("partners", nargs="*", metavar="PARTNER", default=list(STYLES))
    parser.add_argument("--steps", type=int, default=600_000, help="of each best response (default: %(default)s)")
    parser.add_argument("--games", type=int, default=2000, help="of each match (default: %(default)s)")
    parser.add_argument("--on-suite", action="store_true", help="play the suite's deals, for its stored figures")
    parser.add_argument("--out", type=Path, default=Path("runs/partners"), help="keeps the runs")
    arguments = parser.parse_args()
    seed = SUITES["v1"].seed if arguments.on_suite else CHOOSING_SEED
    for partner in arguments.partners:
        run = arguments.out / partner
        agents.train(partner=partner, steps=arguments.steps, out=run, resume=run.exists(), **RESPONSE)
        figures = {"partner": partner, "games": arguments.games}
        for role, policy in (("champion", "champion"), ("best_response", run)):
            match = agents.evaluate((policy, partner), "champion", games=arguments.games, seed=seed)
            figures[role] = {"win_rate": match["win_rate"], "interval": match["interval"]}
        print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
