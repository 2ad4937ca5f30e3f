"""A group's learning curves: measured from its checkpoints, or else those that its runs logged in training."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from agents.evaluation.entrants import differences
from agents.evaluation.teams import Team
from agents.migrations import upgraded_curve
from agents.network.files import MAX_CHECKPOINT_BYTES, load_tensors
from agents.storage.runs import CHECKPOINT_FILE
from gnak_env import Rules

Curves: TypeAlias = dict[str, dict[int, float]]
"""A run's win rate by its steps, against each opponent."""

_SEARCH = re.compile(r"search[\s:0-9]*@", re.IGNORECASE)


def logged_curves(team: Team, rules: Rules) -> Curves:
    """Of the run that the team is, if it is one. A search or a mixed team only makes use of a run."""
    if team.run is None or not team.is_one_policy or _SEARCH.match(team.members[0].name):
        return {}
    if not (checkpoint := team.run / CHECKPOINT_FILE).is_file():
        return {}
    stored, curves = load_tensors(checkpoint, MAX_CHECKPOINT_BYTES), Curves()
    board = f" with {differences(stored.rules, rules)}" if stored.rules != rules else ""
    for point in upgraded_curve(stored.details["curve"]):
        curves.setdefault(point["opponent"] + board, {})[point["steps"]] = point["win_rate"]
    return curves


def shared_steps(runs: Sequence[Collection[int]]) -> list[int]:
    """Where all the runs can be compared: those of the sparsest one, in the stretch that all have been through."""
    first, last = max(map(min, runs)), min(map(max, runs))
    within = (sorted(steps for steps in run if first <= steps <= last) for run in runs)
    return min(filter(None, within), key=len, default=[])


def group_curves(runs: Sequence[Curves], wanted: Sequence[str]) -> dict[str, Any]:
    """A mean that left some runs out would not be the group's, so it has only the curves that all of them have.

    `curve` is the mean over the `wanted` opponents, or if those were not all played, over those that were.
    """
    shared = [opponent for opponent in runs[0] if all(opponent in run for run in runs)]
    against = [*wanted] if set(wanted) <= set(shared) else shared
    pooled = [
        {steps: float(np.mean([run[each][steps] for each in against])) for steps in run[against[0]]}
        for run in (runs if against else ())
    ]
    curves = {opponent: _points([run[opponent] for run in runs]) for opponent in shared}
    return {"curve": _points(pooled) if pooled else [], "curve_against": against, "curves": curves}


def _points(runs: Sequence[Mapping[int, float]]) -> list[dict[str, Any]]:
    steps = shared_steps(runs)
    rates = np.array([np.interp(steps, sorted(run), [run[each] for each in sorted(run)]) for run in runs])
    return [
        {"steps": at, "mean": float(each.mean()), "worst": float(each.min()), "best": float(each.max())}
        for at, each in zip(steps, rates.T, strict=True)
    ]
