"""The same as `gnak train`."""

import sys

from gnak_cli.program import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
