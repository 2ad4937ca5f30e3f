"""Default runs against those of the release that had three times as long. Each run needs the machine to itself."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from tabulate import tabulate

from agents import play_match
from agents.cli.options import default_threads
from agents.runs import fact_of
from benchmarks.release import RELEASE, ROOT, checkout_of, environment

MATCH_SEED = 20261225
RELEASE_MINUTES = (6, 8)


def train(checkout: Path, out: Path, *flags: str) -> int:
    """Returns the peak memory, in bytes."""
    command = [sys.executable, "train.py", f"--out={out.absolute()}", *flags]
    with subprocess.Popen(command, cwd=checkout, env=environment(checkout), stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{out} failed")
    return usage.ru_maxrss * 1024


@cache
def compile_kernels(checkout: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        train(checkout, Path(folder), "--steps=1")


def trained(checkout: Path, run: Path, minutes: float, seed: int) -> Path:
    """A run that is already there is used as it is."""
    if not run.exists():
        compile_kernels(checkout)
        (run / "memory.json").write_text(json.dumps(train(checkout, run, f"--minutes={minutes}", f"--seed={seed}")))
    return run


def row(run: Path, opponent: Path | str, games: int) -> list[object]:
    match = play_match(run, opponent, games, MATCH_SEED, threads=default_threads())
    gigabytes = json.loads((run / "memory.json").read_text()) / 1e9
    rates = (100 * rate for rate in (match.win_rate, *match.interval))
    return [run.name, fact_of(run, "spent", "steps"), f"{gigabytes:.2f}", Path(opponent).name, *rates]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--release-seeds", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--games", type=int, default=4000, help="of each match (default: %(default)s)")
    parser.add_argument("--out", type=Path, default=Path("runs/learning"), help="keeps the runs")
    arguments = parser.parse_args()

    rows = []
    for minutes in RELEASE_MINUTES:
        for seed in range(arguments.seeds):
            other = seed % arguments.release_seeds
            theirs = trained(checkout_of(RELEASE), arguments.out / f"release-{minutes}-{other}", minutes, other)
            ours = trained(ROOT, arguments.out / f"third-of-{minutes}-{seed}", minutes / 3, seed)
            rows.append(row(ours, theirs, arguments.games))
    default = trained(ROOT, arguments.out / "default-0", 8, 0)
    rows += [row(default, opponent, arguments.games) for opponent in ("champion", "heuristic", "greedy", "random")]
    print(tabulate(rows, ["run", "decisions", "peak GB", "against", "wins, %", "from", "to"], floatfmt=".2f"))


if __name__ == "__main__":
    main()
