"""A group's learning curves: measured from its checkpoints, or else those that its runs logged in training."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from agents.evaluation.entrants import differences
from agents.evaluation.teams import Team
from agents.network.files import MAX_CHECKPOINT_BYTES, load_tensors
from agents.policies.custom import unwrapped
from agents.policies.network import NetworkPolicy
from agents.storage.runs import CHECKPOINT_FILE, fact_of
from agents.storage.upgrades import upgraded_curve
from gnak_env import Rules

Curves: TypeAlias = dict[str, dict[int, float]]
"""A run's win rate by its steps, against each opponent."""


def logged_curves(team: Team, rules: Rules) -> Curves:
    """Of the run that the team is, if it is one."""
    if team.run is None or not _is_the_run(team, team.run) or not (team.run / CHECKPOINT_FILE).is_file():
        return {}
    stored = load_tensors(team.run / CHECKPOINT_FILE, MAX_CHECKPOINT_BYTES)
    logged = upgraded_curve(stored.details["curve"])
    board = f" with {differences(stored.rules, rules)}" if stored.rules != rules else ""
    return {
        opponent + board: _at_their_steps([point for point in logged if point["opponent"] == opponent])
        for opponent in dict.fromkeys(point["opponent"] for point in logged)
    }


def _is_the_run(team: Team, run: Path) -> bool:
    """A search, a mixed team or a user's wrapper only makes use of a run. `nets.py:Net@run` is the run itself."""
    policy, network = team.members[0], fact_of(run, "settings", "network")
    is_named = bool(network) and policy.name.partition("@")[0].endswith(f":{network.rpartition(':')[2]}")
    return team.is_one_policy and (is_named or isinstance(unwrapped(policy), NetworkPolicy))


def _at_their_steps(points: Sequence[Mapping[str, Any]]) -> dict[int, float]:
    """A point was measured when its iteration ended. To count it at its own, earlier steps would flatter the run."""
    measured = {point["learned_steps"]: point["win_rate"] for point in points}
    return {point["steps"]: float(np.interp(point["steps"], [*measured], [*measured.values()])) for point in points}


def shared_steps(runs: Sequence[Collection[int]]) -> list[int]:
    """Where the runs can be compared: the ends of the stretch that all cover, and the sparsest run's steps in it."""
    first, last = max(map(min, runs)), min(map(max, runs))
    within = ([steps for steps in run if first < steps < last] for run in runs)
    return sorted({first, *min(within, key=len), last}) if first <= last else []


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
