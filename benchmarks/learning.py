"""The default run: its speed, its memory and its win rates. It needs the machine to itself."""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tabulate import tabulate

from agents import play_match
from agents.hosting.cluster import default_threads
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--algo", default="td", help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="of the run (default: %(default)s)")
    parser.add_argument("--minutes", type=float, default=DEFAULT_MINUTES, help="of the run (default: %(default)s)")
    parser.add_argument("--games", type=int, default=8000, help="of each match (default: %(default)s)")
    parser.add_argument("--beside", metavar="COMMIT", help="train with that commit too, at the same time")
    parser.add_argument("--against", nargs="+", default=OPPONENTS, help="default: %(default)s")
    parser.add_argument("--out", type=Path, default=Path("runs/learning"), help="keeps the runs")
    arguments = parser.parse_args()

    name, flags = f"{arguments.algo}-{arguments.seed}", (f"--algo={arguments.algo}", f"--seed={arguments.seed}")
    checkouts, budget = {arguments.out / name: ROOT}, f"--minutes={arguments.minutes}"
    if commit := arguments.beside:
        checkouts = {
            arguments.out / f"{name}-beside-{commit}": ROOT,
            arguments.out / f"{name}-of-{commit}": checkout_of(commit),
        }
    missing = {
        run: checkout for run, checkout in checkouts.items() if not run.exists()
    }  # the others are used as they are
    for checkout in missing.values():
        with tempfile.TemporaryDirectory() as folder:
            train(checkout, Path(folder), "--steps=1", *flags)  # so that compiling is not measured
    with ThreadPoolExecutor(len(checkouts)) as pool:
        for run, peak in zip(
            missing, pool.map(lambda run: train(missing[run], run, *flags, budget), missing), strict=True
        ):
            (run / "memory.json").write_text(str(peak))

    for run in checkouts:
        steps, seconds = (fact_of(run, "spent", fact) for fact in ("steps", "seconds"))
        peak = int((run / "memory.json").read_text())
        print(f"{run}: {steps:,} decisions, {steps / seconds:,.0f} a second, with a peak of {peak / 1e9:.2f} GB")
        matches = [
            play_match(run, each, arguments.games, MATCH_SEED, threads=default_threads()) for each in arguments.against
        ]
        rows = [[match.teams[1].name, match.win_rate, *match.interval] for match in matches]
        print(tabulate(rows, ["against", "wins", "from", "to"], floatfmt=".1%"), flush=True)


if __name__ == "__main__":
    main()
