"""The seconds from an empty cache to the end of the champion's first match."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.checkouts import ROOT, checkout_of, environment

FIRST_MATCH = "import agents; agents.play_match('champion', 'champion', 2)"


def seconds(checkout: Path) -> str:
    with tempfile.TemporaryDirectory() as cache:
        start, spent = time.perf_counter(), sum(os.times()[2:4])
        variables = environment(checkout) | {"NUMBA_CACHE_DIR": cache}
        subprocess.run([sys.executable, "-P", "-c", FIRST_MATCH], env=variables, check=True, stderr=subprocess.DEVNULL)
        return (
            f"{time.perf_counter() - start:.1f} s on the clock, {sum(os.times()[2:4]) - spent:.1f} s of the processor"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commits", nargs="*", metavar="COMMIT", help="to time after this checkout")
    for checkout in (ROOT, *map(checkout_of, parser.parse_args().commits)):
        print(f"{checkout.name}: {seconds(checkout)}")


if __name__ == "__main__":
    main()
