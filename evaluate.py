"""The same as `gnak evaluate`."""

import sys

from gnak_cli.program import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
