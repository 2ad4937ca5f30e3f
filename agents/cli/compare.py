"""Compare methods over their training seeds, against the same opponents on the same deals."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from agents import api
from agents.cli.options import (
    add_evaluation_options,
    add_match_options,
    add_starts_option,
    only_results_on_stdout,
    showing,
)
from agents.evaluation.suite import SUITES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "groups",
        nargs="+",
        metavar="NAME=POLICY[,POLICY...]",
        help="a pattern such as runs/td-* is expanded, and one such as runs/td-*/{steps}.pt gives a learning curve",
    )
    parser.add_argument(
        "--against", action="append", metavar="POLICY", help=f"can be repeated (default: {api.DEFAULT_OPPONENT})"
    )
    parser.add_argument(
        "--partner", action="append", metavar="POLICY", help="play one seat, beside this policy. It can be repeated"
    )
    parser.add_argument("--suite", metavar="NAME", help=f"score the groups on a standard suite: {', '.join(SUITES)}")
    add_match_options(parser, games=None, seed=None)
    add_evaluation_options(parser)
    add_starts_option(parser)
    parser.add_argument("--out", type=Path, metavar="FILE", help="write the JSON")
    parser.add_argument("--report", type=Path, metavar="DIR", help="write a page, JSON, CSV, LaTeX and learning curves")


def run(arguments: argparse.Namespace) -> None:
    options = {name: value for name, value in vars(arguments).items() if name not in ("command", "groups", "json")}
    with showing(arguments.json) as show:
        with only_results_on_stdout():
            results = api.compare(_parse_groups(arguments.groups), **options)
        show(results)


def _parse_groups(texts: Sequence[str]) -> dict[str, str]:
    groups: dict[str, str] = {}
    for text in texts:
        name, _, policies = (part.strip() for part in text.partition("="))
        if not name or not policies.strip(", "):
            raise ValueError(f"a group is NAME=POLICY[,POLICY...], such as td=runs/td-*, not {text}")
        if name in groups:
            raise ValueError(f"two groups are named {name}")
        groups[name] = policies
    return groups
