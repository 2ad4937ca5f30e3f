"""Compare policies on duplicate deals."""

import argparse
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from agents.cli.options import (
    RulesSpec,
    add_match_options,
    default_threads,
    given_rules,
    only_results_on_stdout,
    open_cluster,
    rules_files,
)
from agents.evaluation import tournament
from agents.evaluation.match import DEFAULT_GAMES, Protocol
from agents.evaluation.playing import Outputs, play
from agents.evaluation.reports.terminal import format_results
from agents.evaluation.suite import SUITES, suite_schedule
from agents.evaluation.teams import TeamSpec
from agents.evaluation.tournament import ANCHOR, Schedule
from agents.loading.names import BUILT_IN
from agents.policies.greedy import GreedyPolicy
from agents.runs import WEIGHTS_FILE, newest_run
from gnak_env.checks import check_name

PathLike = str | os.PathLike[str]

BASELINES = ("random", "greedy", "heuristic")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "policies",
        nargs="*",
        metavar="POLICY",
        help=f"{', '.join(BUILT_IN)}, a run folder, file.py:name[@ARG], package.module:name, search@RUN, "
        "or A+B for a team of two. "
        "Two play a match, and more a tournament. One, or with none the newest run, plays the baselines",
    )
    add_match_options(parser, games=None, seed=None)
    parser.add_argument("--sequential", action="store_true", help="stop as soon as one of two is shown stronger")
    parser.add_argument("--suite", metavar="NAME", help=f"score one policy on a standard suite: {', '.join(SUITES)}")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write the JSON (default for a suite: a new file)")
    parser.add_argument("--cross-play", action="store_true", help="team each policy with each, against one opponent")
    parser.add_argument("--against", metavar="POLICY", help=f"the opponent in --cross-play (default: {ANCHOR})")
    parser.add_argument(
        "--distinct-deals", action="store_true", help="play no deal twice, as suits a record to learn from"
    )
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write a line for each game")
    parser.add_argument("--record", type=Path, metavar="FILE", help="write each game, for `gnak replay`")
    parser.add_argument("--report", type=Path, metavar="DIR", help="write an HTML page, and the results as JSON")


def run(arguments: argparse.Namespace) -> None:
    options = {name: value for name, value in vars(arguments).items() if name not in ("command", "policies", "json")}
    with showing(arguments.json) as show:
        show(evaluate(*arguments.policies, **options, _around_policies=only_results_on_stdout))


@contextmanager
def showing(as_json: bool) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Gives a function that prints results, and prints those that an exception has kept."""

    def show(results: dict[str, Any]) -> None:
        print(json.dumps(results, indent=2) if as_json else format_results(results))

    try:
        yield show
    except BaseException as error:
        if hasattr(error, "results"):
            show(error.results)
        raise


def evaluate(
    *policies: TeamSpec,
    games: int | None = None,
    seed: int | None = None,
    rules: RulesSpec = None,
    sequential: bool = False,
    suite: str | None = None,
    cross_play: bool = False,
    against: "TeamSpec | None" = None,
    distinct_deals: bool = False,
    out: PathLike | None = None,
    csv: PathLike | None = None,
    record: PathLike | None = None,
    report: PathLike | None = None,
    batch_size: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    ray: str | None = None,
    _around_policies: Callable[[], AbstractContextManager[Any]] = nullcontext,
) -> dict[str, Any]:
    """`gnak evaluate`, with its flags as keywords. Returns what `--json` prints.

    If it fails or is interrupted after some of its matches, the exception's `results` holds those.
    """
    board, policies = given_rules(rules), policies or (str(newest_run(WEIGHTS_FILE)),)
    if sequential and (len(policies) != 2 or cross_play):
        raise ValueError("--sequential takes exactly two policies, and no --cross-play")
    if suite is not None:
        suite = check_name("suite", suite, SUITES)
        if len(policies) != 1 or seed is not None or cross_play or against or distinct_deals:
            raise ValueError("a suite takes one policy, and has its own seed, deals, rules and opponents")
        games, seed = SUITES[suite].games if games is None else games, SUITES[suite].seed
    protocol = Protocol(
        DEFAULT_GAMES if games is None else games,
        0 if seed is None else seed,
        batch_size=batch_size,
        threads=default_threads() if threads is None else threads,
        keeps_actions=bool(record),
        distinct_deals=bool(distinct_deals),
        sequential=bool(sequential),
        device=device,
    )
    with _around_policies():
        schedule = (
            suite_schedule(suite, policies[0], protocol, board)
            if suite
            else _schedule([*policies], cross_play, against, protocol)
        )
        protocol = protocol.for_teams(schedule.teams, board)
    csv, record, report, out = (Path(path) if path else None for path in (csv, record, report, out))
    outputs = Outputs(csv, record, report, out, stem=suite and f"suite-{suite}")
    outputs.check([*rules_files(rules), *schedule.files])
    with outputs.opened(), _around_policies(), open_cluster(ray) as cluster:
        return play(schedule, replace(protocol, cluster=cluster), outputs)


def _schedule(names: list[TeamSpec], cross_play: bool, against: "TeamSpec | None", protocol: Protocol) -> Schedule:
    if cross_play:
        *teams, opponent = protocol.load_teams([*names, against or ANCHOR])
        return tournament.cross_play(teams, opponent)
    if against:
        raise ValueError("--against goes with --cross-play")
    if len(names) == 1:
        return tournament.gauntlet(protocol.load_teams([*names, *BASELINES]))
    if len(names) > 2 and not any(map(_is_anchor, names)):
        print(f"{ANCHOR} joins the tournament, since it anchors the ratings.", file=sys.stderr)
        names = [*names, ANCHOR]
    anchor = next((number for number, name in enumerate(names) if _is_anchor(name)), 0)
    return tournament.all_pairs(protocol.load_teams(names), anchor)


def _is_anchor(spec: TeamSpec) -> bool:
    """A user's function may well have the anchor's name."""
    return spec.strip().lower() == ANCHOR if isinstance(spec, str) else type(spec) is GreedyPolicy
