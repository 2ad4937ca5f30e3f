"""This checkout beside the release, in one run with interleaved repeats. It needs the git history."""

import argparse
import json
import os
import subprocess
import sys
import tarfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from tabulate import tabulate

from benchmarks.release_probes import PROBES

RELEASE = "2985dee"
LEAST_REPEATS = 5
ROOT = Path(__file__).resolve().parent.parent


def checkout_of(commit: str) -> Path:
    """It is kept under build/, with its compiled kernels."""
    folder = ROOT / "build" / f"release-{commit}"
    if not folder.exists():
        with subprocess.Popen(["git", "archive", commit], cwd=ROOT, stdout=subprocess.PIPE) as git:
            tarfile.open(fileobj=git.stdout, mode="r|").extractall(folder, filter="data")  # noqa: SIM115
    return folder


def environment(checkout: Path) -> dict[str, str]:
    return {**os.environ, "PYTHONPATH": str(checkout)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("probes", nargs="*", metavar="PROBE", help=f"of {', '.join(PROBES)} (default: all)")
    parser.add_argument("--seconds", type=float, default=8, help=f"for each probe, or {LEAST_REPEATS} repeats")
    arguments = parser.parse_args()
    for name in set(arguments.probes) - set(PROBES):
        parser.error(f"unknown probe {name!r}")

    command = [sys.executable, "-P", str(ROOT / "benchmarks" / "release_probes.py")]
    with ExitStack() as stack:
        sides = [
            stack.enter_context(
                subprocess.Popen(
                    command, env=environment(each), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
                )
            )
            for each in (checkout_of(RELEASE), ROOT)
        ]

        def microseconds(probe: str) -> list[float]:
            """For one step of the probe, in the release and then here."""
            answers = []
            for side in sides:
                print(probe, file=side.stdin, flush=True)
                answers.append(json.loads(side.stdout.readline()))  # type: ignore[union-attr]
            return answers

        rows = []
        for probe in arguments.probes or PROBES:
            microseconds(probe)  # it compiles
            repeats, end = list[list[float]](), time.monotonic() + arguments.seconds
            while len(repeats) < LEAST_REPEATS or time.monotonic() < end:
                repeats.append(microseconds(probe))
            ratios = [before / now for before, now in repeats]
            rows.append([probe, *map(median, zip(*repeats, strict=True)), median(ratios), min(ratios), max(ratios)])
    print(tabulate(rows, ["probe", "release, µs a step", "now", "times as fast", "least", "most"], floatfmt=".2f"))


if __name__ == "__main__":
    main()
