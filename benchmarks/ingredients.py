"""Ablations: TD runs with one change each, on several seeds, compared by `gnak compare`."""

import argparse
from pathlib import Path
from typing import Any

import agents
from agents.cli import main as gnak
from agents.network.gated.design import ALL_FEATURES, FIRST_FEATURES
from agents.storage.upgrades import BEFORE_THEY_EXISTED
from agents.training.defaults import tuned_defaults
from gnak_env import Rules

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
_BASE = {
    "hidden": (64, 32), "features": ALL_FEATURES, "batch_size": 2048, "trace_decay": 0.45, "averaging": 0.1,
    "noise_weighting": 1.0, "dense_rate": 0.3, "weight_decay": 3.0,
}  # fmt: skip
_DEFAULT = tuned_defaults("td", has_torch_network=False, device="cpu", has_init=False, rules=Rules())
RUNGS: dict[str, dict[str, Any]] = {
    "default": _DEFAULT,
    "undamped": _DEFAULT | {"damping": 1e-8},
    "damping": _BASE | {"between_hands": True, "damping": 2e-5},
    "between-hands": _BASE | {"between_hands": True},
    "base": _BASE,
}
"""The steps from `base` up to the default run, and that run without `damping`."""


def trained(folder: Path, seeds: int, **settings: Any) -> list[str]:
    """A run of plain TD for each seed. One that is already there is finished or used as it is."""
    settings = PLAIN_TD | settings
    runs = [folder.with_name(f"{folder.name}-{seed}") for seed in range(seeds)]
    return [str(agents.train(out=run, resume="auto", seed=seed, **settings)) for seed, run in enumerate(runs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    known = CHANGES | RUNGS
    parser.add_argument("changes", nargs="*", metavar="CHANGE", help=f"of {', '.join(known)} (default: up to plain)")
    parser.add_argument("--against", default="heuristic", help="default: %(default)s")
    parser.add_argument("--steps", type=int, default=1_000_000, help="of each run (default: %(default)s)")
    parser.add_argument("--seeds", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--games", type=int, default=2000, help="of each match (default: %(default)s)")
    parser.add_argument("--out", type=Path, default=Path("runs/ingredients"), help="keeps the runs and the report")
    arguments = parser.parse_args()
    for name in set(arguments.changes) - set(known):
        parser.error(f"unknown change {name!r}")

    groups = [
        f"{name}={','.join(trained(arguments.out / name, arguments.seeds, steps=arguments.steps, **known[name]))}"
        for name in dict.fromkeys(arguments.changes or CHANGES)
    ]
    options = {"--games": arguments.games, "--seed": MATCH_SEED, "--report": arguments.out / "report"}
    options["--against"] = arguments.against
    gnak(["compare", *groups, *(f"{flag}={value}" for flag, value in options.items())])


if __name__ == "__main__":
    main()
