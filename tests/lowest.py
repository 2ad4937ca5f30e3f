"""Prints each lower bound of pyproject.toml as a pin, for `make lowest`."""

import re
import tomllib
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
    requirements = [
        *project["dependencies"],
        *(each for extra in project["optional-dependencies"].values() for each in extra),
    ]
    bounds = (re.match(r"([\w-]+)(?:\[.*\])?>=([\d.]+)", each) for each in requirements if ";" not in each)
    print(*sorted({f"{bound[1]}=={bound[2]}" for bound in bounds if bound}), sep="\n")
