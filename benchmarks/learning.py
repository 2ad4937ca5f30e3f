"""The default run: its speed, its memory and its win rates. It needs the machine to itself."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tabulate import tabulate

from agents import play_match
from agents.hosting.cluster import default_threads
from agents.storage.runs import fact_of
from benchmarks.checkouts import ROOT, environment

MATCH_SEED = 20261225
OPPONENTS = ("champion", "heuristic", "greedy", "random")


def train(out: Path, *flags: str) -> int:
    """Returns the peak memory, in bytes."""
    command = [sys.executable, "train.py", f"--out={out.absolute()}", *flags]
    with subprocess.Popen(command, cwd=ROOT, env=environment(ROOT), stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{out} failed")
    return usage.ru_maxrss * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the run (default: %(default)s)")
    parser.add_argument("--games", type=int, default=8000, help="of each match (default: %(default)s)")
    parser.add_argument("--out", type=Path, default=Path("runs/learning"), help="keeps the run")
    arguments = parser.parse_args()

    run, threads = arguments.out / f"default-{arguments.seed}", default_threads()
    peak = run / "memory.json"
    if not run.exists():  # one that is already there is used as it is
        with tempfile.TemporaryDirectory() as folder:
            train(Path(folder), "--steps=1")  # so that compiling is not measured
        peak.write_text(str(train(run, f"--seed={arguments.seed}")))
    steps, seconds = (fact_of(run, "spent", fact) for fact in ("steps", "seconds"))
    print(f"{steps:,} decisions, {steps / seconds:,.0f} a second, with a peak of {int(peak.read_text()) / 1e9:.2f} GB")

    matches = {name: play_match(run, name, arguments.games, MATCH_SEED, threads=threads) for name in OPPONENTS}
    rows = [[name, match.win_rate, *match.interval] for name, match in matches.items()]
    print(tabulate(rows, ["against", "wins", "from", "to"], floatfmt=".1%"))


if __name__ == "__main__":
    main()
