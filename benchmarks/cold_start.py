"""The seconds from an empty cache to the end of the champion's first match."""

import argparse
import subprocess
import sys
import tempfile
import time

from benchmarks.checkouts import ROOT, environment

FIRST_MATCH = "import agents; agents.play_match('champion', 'champion', 2)"


def seconds() -> float:
    with tempfile.TemporaryDirectory() as cache:
        start, variables = time.perf_counter(), environment(ROOT) | {"NUMBA_CACHE_DIR": cache}
        subprocess.run([sys.executable, "-P", "-c", FIRST_MATCH], env=variables, check=True, stderr=subprocess.DEVNULL)
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="default: %(default)s")
    for _ in range(parser.parse_args().repeats):
        print(f"{seconds():.1f} s")


if __name__ == "__main__":
    main()
