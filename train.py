"""The same as `gnak train`."""

import sys

from agents.cli import run_as_program

if __name__ == "__main__":
    run_as_program(["train", *sys.argv[1:]])
