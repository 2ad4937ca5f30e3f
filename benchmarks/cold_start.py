"""From an empty cache to the end of the champion's first match, here and in the release."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tabulate import tabulate

from benchmarks.release import RELEASE, ROOT, checkout_of, environment

FIRST_MATCH = "import agents; agents.play_match('champion', 'champion', 2)"


def seconds(checkout: Path) -> float:
    with tempfile.TemporaryDirectory() as cache:
        start, variables = time.perf_counter(), environment(checkout) | {"NUMBA_CACHE_DIR": cache}
        subprocess.run([sys.executable, "-P", "-c", FIRST_MATCH], env=variables, check=True, stderr=subprocess.DEVNULL)
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="default: %(default)s")
    pairs = [(seconds(checkout_of(RELEASE)), seconds(ROOT)) for _ in range(parser.parse_args().repeats)]
    rows = [[before, now, now / before] for before, now in pairs]
    print(tabulate(rows, ["release, s", "now", "share of the time"], floatfmt=".2f"))


if __name__ == "__main__":
    main()
