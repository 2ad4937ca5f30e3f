"""The same as `gnak evaluate`."""

import sys

from agents.cli import run_as_program

if __name__ == "__main__":
    run_as_program(["evaluate", *sys.argv[1:]])
