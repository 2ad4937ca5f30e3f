"""The default run: its speed, its memory and its win rates. It needs the machine to itself."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from agents import compare
from agents.evaluation.reports.terminal import format_results
from agents.storage.runs import fact_of
from agents.training.defaults import DEFAULT_MINUTES
from benchmarks.checkouts import ROOT, checkout_of, environment

MATCH_SEED = 20261225
OPPONENTS = ("champion", "heuristic", "greedy", "random")


def train(checkout: Path, out: Path, *flags: str) -> int:
    """Returns the peak memory, in bytes."""
    command = [sys.executable, "train.py", f"--out={out.absolute()}", *flags]
    with subprocess.Popen(command, cwd=checkout, env=environment(checkout), stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{out} failed")
    return usage.ru_maxrss * 1024


def measure(checkout: Path, run: Path, minutes: float, *flags: str) -> None:
    """Trains the run, unless it is there from an earlier call."""
    memory = run / "memory.json"
    if not memory.exists():
        with tempfile.TemporaryDirectory() as folder:
            train(checkout, Path(folder), "--steps=1", *flags)  # so that compiling is not measured
        memory.write_text(str(train(checkout, run, f"--minutes={minutes}", *flags)))
    steps, seconds = (fact_of(run, "spent", fact) for fact in ("steps", "seconds"))
    peak = int(memory.read_text())
    print(f"{run}: {steps:,} decisions, {steps / seconds:,.0f} a second, a peak of {peak / 1e9:.2f} GB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--algo", default="td", help="default: %(default)s")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="of the runs (default: %(default)s)")
    parser.add_argument("--minutes", type=float, default=DEFAULT_MINUTES, help="of each run (default: %(default)s)")
    parser.add_argument("--games", type=int, default=8000, help="of each match (default: %(default)s)")
    parser.add_argument("--baseline", metavar="COMMIT", help="train with that commit too, for its default minutes")
    parser.add_argument("--against", nargs="+", default=OPPONENTS, help="default: %(default)s")
    parser.add_argument("--out", type=Path, default=Path("runs/learning"), help="keeps the runs")
    arguments = parser.parse_args()

    versions = {f"{arguments.algo}-{arguments.minutes:g}-minutes": (ROOT, arguments.minutes)}
    if arguments.baseline:
        versions[f"{arguments.algo}-of-{arguments.baseline}"] = (checkout_of(arguments.baseline), DEFAULT_MINUTES)
    runs = {name: [arguments.out / f"{name}-{seed}" for seed in arguments.seeds] for name in versions}
    for index, seed in enumerate(arguments.seeds):  # the versions take turns, so that they meet the same noise
        for name, (checkout, minutes) in versions.items():
            measure(checkout, runs[name][index], minutes, f"--algo={arguments.algo}", f"--seed={seed}")

    for opponent in arguments.against:
        comparison = compare(runs, against=opponent, games=arguments.games, seed=MATCH_SEED)
        print(format_results(comparison), flush=True)


if __name__ == "__main__":
    main()
