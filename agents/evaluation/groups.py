"""The groups of a comparison: the runs of each method, their matches and their learning curves."""

import glob
import os
from collections.abc import Sequence
from typing import Any

from agents.evaluation.match import MatchResult
from agents.evaluation.reports.curves import Point
from agents.evaluation.teams import Team
from agents.evaluation.tournament import Schedule
from agents.migrations import upgraded_curve
from agents.network.files import MAX_CHECKPOINT_BYTES, load_tensors
from agents.storage.runs import CHECKPOINT_FILE


def members_of(group: str) -> list[str]:
    """The policies in `POLICY[,POLICY...]`, with each pattern expanded."""
    parts = [group] if os.path.exists(group) else filter(None, map(str.strip, group.split(",")))
    return [policy for part in parts for policy in _expanded(part)]


def _expanded(policy: str) -> list[str]:
    """In `search@runs/*` or `mine.py:load@models/*`, the pattern comes after the last @."""
    before, at, pattern = policy.rpartition("@")
    if os.path.exists(pattern) or glob.escape(pattern) == pattern:
        return [policy]
    if not (paths := sorted(glob.glob(os.path.expanduser(pattern)))):
        raise ValueError(f"nothing matches {pattern}")
    return [before + at + path for path in paths]


def comparison_schedule(groups: dict[str, list[str]], teams: list[Team], opponents: int) -> Schedule:
    def conclude(matches: Sequence[MatchResult]) -> dict[str, Any]:
        from agents.evaluation.comparison import compare_groups  # it needs SciPy

        by_run = (matches[first : first + opponents] for first in range(0, len(matches), opponents))
        runs = {group: {name: next(by_run) for name in names} for group, names in groups.items()}
        return {"opponents": [team.name for team in teams[:opponents]], **compare_groups(runs)}

    pairings = [(run, opponent) for run in range(opponents, len(teams)) for opponent in range(opponents)]
    return Schedule("comparison", teams, pairings, conclude)


def curve_of(team: Team) -> list[Point]:
    """Of the run that the team's weights come from, if they do."""
    if team.run is None or not (checkpoint := team.run / CHECKPOINT_FILE).is_file():
        return []
    return upgraded_curve(load_tensors(checkpoint, MAX_CHECKPOINT_BYTES).details["curve"])
