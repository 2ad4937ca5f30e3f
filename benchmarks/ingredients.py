"""Ablations: TD runs with one change each, on several seeds, compared by `gnak compare`."""

import argparse
from pathlib import Path
from typing import Any

import agents
from agents.cli import main as gnak
from agents.network.gated.design import FIRST_FEATURES
from agents.storage.upgrades import BEFORE_THEY_EXISTED

MATCH_SEED = 5_000_011
PLAIN_TD: dict[str, Any] = {"hidden": (96, 32), "batch_size": 1024, "trace_decay": 0.7} | BEFORE_THEY_EXISTED
"""With none of the later ingredients. Figures that are built on it hold when the defaults improve."""
CHANGES: dict[str, dict[str, Any]] = {
    **{f"no-{group}": {"features": [each for each in FIRST_FEATURES if each != group]} for group in FIRST_FEATURES[1:]},
    "pool": {"pool_share": 0.25},
    "lookahead": {"lookahead": 0.5},
    "narrow": {"hidden": [16, 32]},
    "wide": {"hidden": [192, 32]},
    "plain": {},
}


def trained(folder: Path, seeds: int, **settings: Any) -> list[str]:
    """A run of plain TD for each seed. One that is already there is finished or used as it is."""
    settings = PLAIN_TD | settings
    runs = [folder.with_name(f"{folder.name}-{seed}") for seed in range(seeds)]
    return [str(agents.train(out=run, resume="auto", seed=seed, **settings)) for seed, run in enumerate(runs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("changes", nargs="*", metavar="CHANGE", help=f"of {', '.join(CHANGES)} (default: all)")
    parser.add_argument("--against", default="heuristic", help="default: %(default)s")
    parser.add_argument("--steps", type=int, default=1_000_000, help="of each run (default: %(default)s)")
    parser.add_argument("--seeds", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--games", type=int, default=2000, help="of each match (default: %(default)s)")
    parser.add_argument("--out", type=Path, default=Path("runs/ingredients"), help="keeps the runs and the report")
    arguments = parser.parse_args()
    for name in set(arguments.changes) - set(CHANGES):
        parser.error(f"unknown change {name!r}")

    groups = [
        f"{name}={','.join(trained(arguments.out / name, arguments.seeds, steps=arguments.steps, **CHANGES[name]))}"
        for name in dict.fromkeys(arguments.changes or CHANGES)
    ]
    options = {"--games": arguments.games, "--seed": MATCH_SEED, "--report": arguments.out / "report"}
    options["--against"] = arguments.against
    gnak(["compare", *groups, *(f"{flag}={value}" for flag, value in options.items())])


if __name__ == "__main__":
    main()
