"""Where runs are kept, and what can be told of one without torch."""

import os
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from gnak_env.formats.files import read_data

RUNS = Path("runs")
SETTINGS_FILE = "settings.json"
CHECKPOINT_FILE = "checkpoint.safetensors"
WEIGHTS_FILE = "weights.safetensors"
SNAPSHOTS = "snapshots"

BUDGETS = ("steps", "minutes")
OPERATIONAL_SETTINGS = ("device", "threads", "checkpoint_seconds", "snapshots", "curve_steps", "curve_games")
"""The settings that say where a run trains and what it keeps, and not what it learns."""


class Diverged(RuntimeError):
    """Training produced numbers that are not finite. The last checkpoint is untouched."""


def newest_run(holding: str) -> Path:
    """The run under `runs/` in which this file was written last. The best responses of `gnak exploit` do not count."""
    files = [file for file in RUNS.glob(f"*/{holding}") if fact_of(file.parent, "origin", "command") != "exploit"]
    if not files:
        raise ValueError(f"there is no run under {RUNS}/: train one first, or name one")
    return max(files, key=lambda path: (path.stat().st_mtime_ns, path)).parent


def fact_of(run: Path, section: str, name: str | None = None) -> Any:
    """From the settings file of a run, given its folder or its weights. None if it does not say."""
    with suppress(ValueError, OSError, LookupError, TypeError):
        facts = read_data((run.parent if run.name == WEIGHTS_FILE else run) / SETTINGS_FILE)[section]
        return facts if name is None else facts[name]
    return None


def run_of(weights: Path) -> Path | None:
    """The folder of the run that has this file as its policy or as a snapshot."""
    if weights.parent.name == SNAPSHOTS and weights.suffix == ".safetensors":
        return weights.parent.parent
    return weights.parent if weights.name == WEIGHTS_FILE else None


def locate_code(code: str, run: Path) -> str:
    """A run's `file.py:Name`, as it can be reached from the present working folder."""
    source, _, name = code.rpartition(":")
    moved = os.path.join(str(fact_of(run_of(run) or run, "origin", "folder")), source)
    return f"{moved}:{name}" if os.path.isfile(moved) and os.path.abspath(source) != moved else code


def budget_spent(run: Path) -> float | None:
    """The share of it, given the run's folder or its weights. None if it does not say."""
    steps, minutes = (fact_of(run, "settings", budget) for budget in BUDGETS)
    with suppress(TypeError, ZeroDivisionError):
        if steps:
            return float(fact_of(run, "spent", "steps") / steps)
        return float((fact_of(run, "spent", "seconds") + 0.1) / 60 / minutes)  # they were rounded to a tenth
    return None


def warn_if_unfinished(run: Path) -> None:
    if (share := budget_spent(run)) is not None and share < 1:
        warnings.warn(f"{run} is an unfinished run: it has spent {int(100 * share)}% of its budget", stacklevel=2)


def warn_if_hidden(built_in: str) -> None:
    """A built-in name means the same in every folder, so that a suite or a search never plays a user's run."""
    if os.path.isfile(Path(built_in, WEIGHTS_FILE)):
        warnings.warn(f"{built_in} is the built-in policy: for your run, write ./{built_in}", stacklevel=2)
