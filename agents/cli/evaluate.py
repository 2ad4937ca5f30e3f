"""Compare policies on duplicate deals."""

import argparse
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
from agents.evaluation.tournament import ANCHOR
from agents.loading.names import BUILT_IN


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "policies",
        nargs="*",
        metavar="POLICY",
        help=f"{', '.join(BUILT_IN)}, a run folder, file.py:name[@ARG], package.module:name, search@RUN, "
        "sampled@RUN, or A+B for a team of two. "
        "Two play a match, and more a tournament. One, or with none the newest run, plays the baselines",
    )
    add_match_options(parser, games=None, seed=None)
    add_evaluation_options(parser)
    add_starts_option(parser)
    parser.add_argument("--sequential", action="store_true", help="stop as soon as one of two is shown stronger")
    parser.add_argument("--suite", metavar="NAME", help=f"score one policy on a standard suite: {', '.join(SUITES)}")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write the JSON (default for a suite: a new file)")
    parser.add_argument("--cross-play", action="store_true", help="team each policy with each, against one opponent")
    parser.add_argument("--against", metavar="POLICY", help=f"the opponent in --cross-play (default: {ANCHOR})")
    parser.add_argument(
        "--distinct-deals", action="store_true", help="play no deal twice, as suits a record to learn from"
    )
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write a line for each game")
    parser.add_argument("--record", type=Path, metavar="FILE", help="write each game, for `gnak replay`; .gz packs it")
    parser.add_argument("--report", type=Path, metavar="DIR", help="write an HTML page, and the results as JSON")


def run(arguments: argparse.Namespace) -> None:
    options = {name: value for name, value in vars(arguments).items() if name not in ("command", "policies", "json")}
    with showing(arguments.json) as show:
        show(api.evaluate(*arguments.policies, **options, _around_policies=only_results_on_stdout))
