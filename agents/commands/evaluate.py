"""Compare policies on duplicate deals."""

import argparse
import json
import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from agents.commands.options import (
    RulesSpec,
    add_ray_option,
    add_rules_option,
    default_threads,
    only_results_on_stdout,
    open_cluster,
    parse_rules,
)
from agents.evaluation import tournament
from agents.evaluation.match import DEFAULT_GAMES, Protocol
from agents.evaluation.playing import Outputs, play
from agents.evaluation.teams import TeamSpec
from agents.evaluation.terminal import format_results
from agents.evaluation.tournament import ANCHOR, Schedule
from agents.policies.loading import BUILT_IN
from agents.policies.network import load_network
from agents.runs import WEIGHTS_FILE, newest_run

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
    parser.add_argument("--games", type=int, default=DEFAULT_GAMES, help="for each pairing (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="decides the deals (default: %(default)s)")
    add_rules_option(parser)
    parser.add_argument("--cross-play", action="store_true", help="team each policy with each, against one opponent")
    parser.add_argument("--against", metavar="POLICY", help=f"the opponent in --cross-play (default: {ANCHOR})")
    parser.add_argument(
        "--distinct-deals", action="store_true", help="play no deal twice, as suits a record to learn from"
    )
    parser.add_argument("--json", action="store_true", help="print the results as one JSON object")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write a line for each game")
    parser.add_argument("--record", type=Path, metavar="FILE", help="write each game, for `gnak replay`")
    parser.add_argument("--report", type=Path, metavar="DIR", help="write an HTML page, and the results as JSON")
    parser.add_argument("--batch-size", type=int, help="games played at once by a thread; the result is the same")
    parser.add_argument("--threads", type=int, help="the result is the same (default: all cores)")
    add_ray_option(parser)


def run(arguments: argparse.Namespace) -> None:
    options = {name: value for name, value in vars(arguments).items() if name not in ("command", "policies", "json")}
    try:
        results = evaluate(*arguments.policies, **options, _around_policies=only_results_on_stdout)
    except BaseException as error:
        if hasattr(error, "results"):
            show(error.results, arguments.json)
        raise
    show(results, arguments.json)


def show(results: dict[str, Any], as_json: bool) -> None:
    print(json.dumps(results, indent=2) if as_json else format_results(results))


def evaluate(
    *policies: TeamSpec,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    rules: RulesSpec = None,
    cross_play: bool = False,
    against: "TeamSpec | None" = None,
    distinct_deals: bool = False,
    csv: PathLike | None = None,
    record: PathLike | None = None,
    report: PathLike | None = None,
    batch_size: int | None = None,
    threads: int | None = None,
    ray: str | None = None,
    _around_policies: Callable[[], AbstractContextManager[Any]] = nullcontext,
) -> dict[str, Any]:
    """`gnak evaluate`, with its flags as keywords. Returns what `--json` prints.

    If it fails or is interrupted after some of its matches, the exception's `results` holds those.
    """
    inputs = [Path(rules)] if isinstance(rules, str | os.PathLike) and os.path.isfile(rules) else []
    board = parse_rules(rules)
    if not policies:
        policies = (str(path := newest_run(WEIGHTS_FILE)),)
        board = load_network(path).rules if rules is None else board
    threads = default_threads() if threads is None else threads
    protocol = Protocol(games, seed, board, batch_size, threads, bool(record), distinct_deals=bool(distinct_deals))
    with _around_policies():
        schedule = _schedule(list(policies), cross_play, against, protocol)
    outputs = Outputs(*(Path(path) if path else None for path in (csv, record, report)))
    outputs.check([*inputs, *(path for team in schedule.teams for member in team.members for path in member.files)])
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
    if len(names) > 2 and ANCHOR not in (str(getattr(name, "name", name)).strip().lower() for name in names):
        print(f"{ANCHOR} joins the tournament, since it anchors the ratings.", file=sys.stderr)
        names = [*names, ANCHOR]
    return tournament.all_pairs(protocol.load_teams(names))
