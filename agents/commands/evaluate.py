"""Compare policies on duplicate deals."""

import argparse
import itertools
import json
import sys
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from agents.commands.options import add_ray_option, add_rules_option, open_cluster, parse_rules, usable_cores
from agents.evaluation import tournament
from agents.evaluation.blocks import BlockResult
from agents.evaluation.failure import PolicyFailure
from agents.evaluation.games_csv import GamesCsv
from agents.evaluation.games_jsonl import write_games
from agents.evaluation.match import DEFAULT_GAMES, Protocol
from agents.evaluation.report import write_report
from agents.evaluation.teams import Team
from agents.evaluation.terminal import format_results
from agents.evaluation.tournament import ANCHOR, Schedule
from agents.policies.loading import BUILT_IN
from agents.policies.network.files import WEIGHTS_FILE, load_network
from agents.runs import newest_run
from agents.storage import replacing

BASELINES = ("random", "greedy", "heuristic")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "policies",
        nargs="*",
        metavar="POLICY",
        help=f"{', '.join(BUILT_IN)}, a run folder, file.py:name, package.module:name, or A+B for a team of two. "
        "Two play a match, and more a tournament. One, or with none the newest run, plays the baselines",
    )
    parser.add_argument("--games", type=int, default=DEFAULT_GAMES, help="for each pairing (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="decides the deals (default: %(default)s)")
    add_rules_option(parser)
    parser.add_argument("--cross-play", action="store_true", help="team each policy with each, against one opponent")
    parser.add_argument("--against", metavar="POLICY", help=f"the opponent in --cross-play (default: {ANCHOR})")
    parser.add_argument("--json", action="store_true", help="print the results as one JSON object")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write a line for each game")
    parser.add_argument("--record", type=Path, metavar="FILE", help="write each game, for `gnak replay`")
    parser.add_argument("--report", type=Path, metavar="DIR", help="write an HTML page, and the results as JSON")
    parser.add_argument("--batch-size", type=int, help="games played at once by a thread; the result is the same")
    parser.add_argument(
        "--threads", type=int, default=usable_cores(), help="the result is the same (default: all cores)"
    )
    add_ray_option(parser)


def run(arguments: argparse.Namespace) -> None:
    # What a user's policy prints must not end up inside the results.
    with redirect_stdout(sys.stderr), ExitStack() as stack:
        names, rules = arguments.policies, parse_rules(arguments.rules)
        if not names:
            names = [str(path := newest_run(WEIGHTS_FILE))]
            rules = rules if arguments.rules else load_network(path).rules
        protocol = Protocol(
            arguments.games, arguments.seed, rules, arguments.batch_size, arguments.threads, bool(arguments.record)
        )
        schedule = _schedule(names, arguments, protocol)
        if arguments.report:
            arguments.report.mkdir(parents=True, exist_ok=True)
        writers: list[Callable[[Team, Team, BlockResult], None]] = []
        if arguments.csv:
            file = stack.enter_context(replacing(arguments.csv, "w", encoding="utf-8", errors="replace", newline=""))
            writers.append(GamesCsv(file).write)
        if arguments.record:
            file = stack.enter_context(replacing(arguments.record, "w", encoding="utf-8", newline=""))
            writers.append(partial(write_games, file))
        cluster = stack.enter_context(open_cluster(arguments.ray))
        results = play(schedule, replace(protocol, cluster=cluster), writers)
    print(json.dumps(results, indent=2) if arguments.json else format_results(results))
    if arguments.report:
        print(f"Report: {write_report(arguments.report, results)}", file=sys.stderr)


def _schedule(names: list[str], arguments: argparse.Namespace, protocol: Protocol) -> Schedule:
    if arguments.cross_play:
        *teams, opponent = protocol.load_teams([*names, arguments.against or ANCHOR])
        return tournament.cross_play(teams, opponent)
    if arguments.against:
        raise ValueError("--against goes with --cross-play")
    if len(names) == 1:
        return tournament.gauntlet(protocol.load_teams([*names, *BASELINES]))
    if len(names) > 2 and ANCHOR not in (name.strip().lower() for name in names):
        print(f"{ANCHOR} joins the tournament, since it anchors the ratings.", file=sys.stderr)
        names = [*names, ANCHOR]
    return tournament.all_pairs(protocol.load_teams(names))


def play(
    schedule: Schedule, protocol: Protocol, writers: list[Callable[[Team, Team, BlockResult], None]]
) -> dict[str, Any]:
    """Play the matches under a progress bar. If a policy fails, save the position."""
    total = protocol.games * len(schedule.pairings)
    # In a log the bar waits, so that a quick failure is a single line.
    with tqdm(total=total, unit=" games", leave=False, delay=0 if sys.stderr.isatty() else 2) as bar:

        def on_block(first: Team, second: Team, played: BlockResult) -> None:
            for write in writers:
                write(first, second, played)
            bar.update(len(played.seeds))

        try:
            return tournament.evaluate(schedule, protocol, on_block)
        except PolicyFailure as failure:
            raise ValueError(f"{failure}. {_save_position(failure.position)}") from failure


def _save_position(position: dict[str, Any]) -> str:
    for number in itertools.count(1):
        try:
            with open(f"failure-{number}.json", "x", encoding="utf-8") as file:
                json.dump(position, file)
        except FileExistsError:
            continue
        except OSError:
            return f"The position is {json.dumps(position)}"
        break
    return f"The position is saved in {file.name}"
