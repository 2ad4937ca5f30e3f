"""The same as `gnak evaluate`."""

import sys

from agents.cli import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
