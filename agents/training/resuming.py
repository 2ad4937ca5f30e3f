"""The settings that a run may resume with."""

import os
from collections.abc import Collection, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from agents.storage.runs import BUDGETS, OF_NO_BEARING
from agents.training.passed import PLAYERS
from agents.training.settings import Settings

_MAY_CHANGE = (*BUDGETS, *OF_NO_BEARING)
_MAY_FOLLOW_THE_DEVICE = ("games", "batch_size", "precision", "compile")  # so that a run fits on another GPU


def resumed_settings(path: Path, before: Settings, values: Mapping[str, Any]) -> tuple[Settings, list[str]]:
    """Also returns the names of the settings that have changed, which they may."""
    saved = asdict(before)
    if any(budget in values for budget in BUDGETS):
        saved |= dict.fromkeys(BUDGETS)
    now = Settings.from_dict({**saved, **values})
    changed = [name for name, value in vars(now).items() if value != getattr(before, name)]
    for name in sorted(set(changed) - _free(before)):
        old, new = getattr(before, name), getattr(now, name)
        # Code may be named by another path. Its hashes, or a network's logits, then show whether it is the same.
        is_same_name = name in PLAYERS and os.path.basename(str(new)) == os.path.basename(str(old))
        if name == "starts" and None not in (old, new):  # their hash shows whether they are the same
            continue
        if not (is_same_name or (name == "network" and str(new).rpartition(":")[2] == str(old).rpartition(":")[2])):
            raise ValueError(f"{path} was started with {name} = {old}, and cannot resume with {new}")
    return now, changed


def check_same_job(path: Path, before: Settings, given_before: Collection[str], values: Mapping[str, Any]) -> None:
    """A job that starts or resumes means the same run either way, so what it leaves out stands for the default."""
    if not values:
        return
    asked = Settings.from_dict({**({} if "rules" in given_before else {"rules": before.rules}), **values})
    for name in sorted(set(given_before) - set(values) - _free(before)):
        if getattr(asked, name) != getattr(before, name):
            raise ValueError(
                f"{path} was started with {name} = {getattr(before, name)}, which this job leaves out: "
                "give it again, or choose another --out"
            )
    old = "minutes" if before.steps is None else "steps"
    if any(budget in values for budget in BUDGETS) and (getattr(asked, old) or 0) < getattr(before, old):
        raise ValueError(
            f"{path} has a budget of {getattr(before, old):,} {old}, which --resume auto can only raise: "
            "choose another --out, or change it with a plain --resume"
        )


def _free(settings: Settings) -> set[str]:
    return {*_MAY_CHANGE, *_MAY_FOLLOW_THE_DEVICE * settings.uses_rollout_trainer}
