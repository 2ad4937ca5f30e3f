"""Fine-tunes networks with the default settings, and plays each against its own start."""

import argparse
from pathlib import Path
from typing import Any

import agents
from benchmarks.checkouts import ROOT

OWN_NETWORK = f"{ROOT}/examples/own_network.py:Net"
FIRST_STEPS = 1_000_000
TRAINED_FIRST: dict[str, dict[str, Any]] = {
    "gated": {},
    "ppo": {"algo": "ppo"},
    "dense": {"architecture": "dense", "network_args": {"width": 64, "blocks": 1}},
    "own": {"network": OWN_NETWORK},
}
_NO_CURVE: dict[str, Any] = {"curve_steps": 10**12, "curve_games": 2, "resume": "auto"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("start", help=f"a champion, or a first run to train: {', '.join(TRAINED_FIRST)}")
    parser.add_argument("steps", type=int, nargs="+", help="of each fine-tuning")
    parser.add_argument("--learning-rate", type=float, help="in place of the default")
    parser.add_argument("--games", type=int, default=2000, help="of each match (default: %(default)s)")
    parser.add_argument("--out", type=Path, default=Path("runs/fine-tuning"), help="keeps the runs")
    arguments = parser.parse_args()

    init, rate = arguments.start, arguments.learning_rate
    if init in TRAINED_FIRST:
        init = agents.train(**TRAINED_FIRST[init], steps=FIRST_STEPS, out=arguments.out / init, **_NO_CURVE)
    code, network = (f"{OWN_NETWORK}@", {"network": OWN_NETWORK}) if arguments.start == "own" else ("", {})
    job: dict[str, Any] = _NO_CURVE | network | ({"learning_rate": rate} if rate else {})
    for steps in arguments.steps:
        run = agents.train(init=init, steps=steps, out=arguments.out / f"{arguments.start}-{steps}-{rate}", **job)
        print(agents.play_match(f"{code}{run}", f"{code}{init}", arguments.games), flush=True)


if __name__ == "__main__":
    main()
