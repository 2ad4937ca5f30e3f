"""Compare methods over their training seeds, against the same opponents on the same deals."""

import argparse
import glob
import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from agents.cli.evaluate import showing
from agents.cli.options import (
    add_match_options,
    default_threads,
    given_rules,
    only_results_on_stdout,
    open_cluster,
    rules_files,
)
from agents.evaluation.match import MatchResult, Protocol
from agents.evaluation.playing import Outputs, play
from agents.evaluation.reports.curves import Point
from agents.evaluation.reports.paper import paper_files
from agents.evaluation.seeds import check_each_once, check_seeds_differ
from agents.evaluation.teams import Team
from agents.evaluation.tournament import Schedule
from agents.network.files import MAX_CHECKPOINT_BYTES, load_tensors
from agents.runs import CHECKPOINT_FILE
from gnak_env.extras import require_extra

DEFAULT_OPPONENT = "heuristic"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "groups", nargs="+", metavar="NAME=POLICY[,POLICY...]", help="a pattern such as runs/td-* is expanded"
    )
    parser.add_argument(
        "--against", action="append", metavar="POLICY", help=f"can be repeated (default: {DEFAULT_OPPONENT})"
    )
    add_match_options(parser)
    parser.add_argument("--report", type=Path, metavar="DIR", help="write a page, JSON, CSV, LaTeX and learning curves")


def run(arguments: argparse.Namespace) -> None:
    require_extra("compare", "scipy", "matplotlib")
    groups, opponents = parse_groups(arguments.groups), arguments.against or [DEFAULT_OPPONENT]
    threads = default_threads() if arguments.threads is None else arguments.threads
    rules = given_rules(arguments.rules)
    protocol = Protocol(
        arguments.games, arguments.seed, batch_size=arguments.batch_size, threads=threads, device=arguments.device
    )
    with only_results_on_stdout():
        teams = protocol.load_teams([*opponents, *(name for names in groups.values() for name in names)])
        protocol = protocol.for_teams(teams, rules)
        places = [f"in the group {group}" for group, names in groups.items() for _ in names]
        check_each_once(teams[: len(opponents)], ["after --against"] * len(opponents), protocol)
        check_each_once(teams[len(opponents) :], places, protocol)
    schedule = _schedule(groups, teams, len(opponents))
    entrants = iter(teams[len(opponents) :])
    members = {group: [next(entrants) for _ in names] for group, names in groups.items()}
    for runs in members.values():
        check_seeds_differ(runs)
    curves = {group: [*filter(None, map(_curve, runs))] for group, runs in members.items()}
    outputs = Outputs(report=arguments.report, paper=partial(paper_files, curves))
    outputs.check([*rules_files(arguments.rules), *schedule.files])
    with showing(arguments.json) as show:
        with outputs.opened(), only_results_on_stdout(), open_cluster(arguments.ray) as cluster:
            results = play(schedule, replace(protocol, cluster=cluster), outputs)
        show(results)
    if arguments.report and not any(curves.values()):
        warnings.warn("there are no learning curves, since no policy is a run folder", stacklevel=1)


def parse_groups(texts: Sequence[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for text in texts:
        name, _, policies = (part.strip() for part in text.partition("="))
        if not name or not policies.strip(", "):
            raise ValueError(f"a group is NAME=POLICY[,POLICY...], such as td=runs/td-*, not {text}")
        if name in groups:
            raise ValueError(f"two groups are named {name}")
        parts = [policies] if os.path.exists(policies) else filter(None, map(str.strip, policies.split(",")))
        groups[name] = [policy for part in parts for policy in _expanded(part)]
    return groups


def _expanded(policy: str) -> list[str]:
    """In `search@runs/*` or `mine.py:load@models/*`, the pattern comes after the last @."""
    before, at, pattern = policy.rpartition("@")
    if os.path.exists(pattern) or glob.escape(pattern) == pattern:
        return [policy]
    if not (paths := sorted(glob.glob(os.path.expanduser(pattern)))):
        raise ValueError(f"nothing matches {pattern}")
    return [before + at + path for path in paths]


def _schedule(groups: dict[str, list[str]], teams: list[Team], opponents: int) -> Schedule:
    def conclude(matches: Sequence[MatchResult]) -> dict[str, Any]:
        from agents.evaluation.comparison import compare_groups

        by_run = (matches[first : first + opponents] for first in range(0, len(matches), opponents))
        runs = {group: {name: next(by_run) for name in names} for group, names in groups.items()}
        return {"opponents": [team.name for team in teams[:opponents]], **compare_groups(runs)}

    pairings = [(run, opponent) for run in range(opponents, len(teams)) for opponent in range(opponents)]
    return Schedule("comparison", teams, pairings, conclude)


def _curve(team: Team) -> list[Point]:
    """Of the run that the team's weights come from, if they do."""
    if team.run is None or not (checkpoint := team.run / CHECKPOINT_FILE).is_file():
        return []
    return load_tensors(checkpoint, MAX_CHECKPOINT_BYTES).details["curve"]
