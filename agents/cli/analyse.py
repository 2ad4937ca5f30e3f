"""What `gnak analyse` does with its flags."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agents.cli.options import only_results_on_stdout
from agents.console.progress_bar import progress_bar
from agents.console.shell import command_line
from agents.evaluation.mistakes import KINDS, analyse
from agents.evaluation.reports.tables import Table, hash_lines, release_line
from agents.evaluation.reports.terminal import paragraphs
from agents.evaluation.results import hashes_of, our_code
from agents.loading.names import load_policy
from gnak_env import Record, read_records
from gnak_env.checks import check_integer
from gnak_env.records.files import numbered_lines

ANALYSIS_VERSION = 1


def run(arguments: argparse.Namespace) -> None:
    worst = check_integer("--worst", arguments.worst, 0, 1000)
    with only_results_on_stdout():
        judge = load_policy(arguments.policy)
        players = analyse(judge, _with_progress(arguments.file), worst)
    if not players:
        raise ValueError(f"{arguments.file} holds no move")
    for move in (move for player in players for move in player["worst"]):
        place = ["--game", str(move["game"]), "--move", str(move["move"])]
        move["command"] = command_line(["gnak", "replay", str(arguments.file), *place, "--policy", arguments.policy])
    results = {
        "version": ANALYSIS_VERSION,
        "kind": "analysis",
        "judge": judge.name,
        **hashes_of(judge),
        **our_code(),
        "players": players,
    }
    print(json.dumps(results, indent=2) if arguments.json else _in_words(results))


def _with_progress(path: Path) -> Iterator[Record]:
    total = sum(1 for _ in numbered_lines(path)) if path.is_file() else 0  # a pipe can be read only once
    with progress_bar(total, unit=" games", leave=False) as bar:
        for record in read_records(path):
            yield record
            bar.update()


def _row(player: dict[str, Any]) -> list[str]:
    rate, interval, by_kind = player["error_rate"], player["error_rate_interval"], player["error_rate_by_kind"]
    return [
        player["name"],
        "-" if rate is None else f"{rate:.3%}",
        "{:.3%} to {:.3%}".format(*interval) if interval else "-",
        *(f"{by_kind[kind]:.3%}" if by_kind else "-" for kind in KINDS),
        *(f"{player[count]:,}" for count in ("decisions", "games", "deals")),
    ]


def _in_words(results: dict[str, Any]) -> str:
    title = f"The chance of winning that a decision gives up, scaled to an even game, as {results['judge']} sees it"
    header = ["player", "error rate", "95% interval", *KINDS, "decisions", "whole games", "deals"]
    worst_moves = []
    for player in filter(lambda player: player["worst"], results["players"]):
        lines = [f"The worst moves of {player['name']}, as {results['judge']} sees them"]
        for move in player["worst"]:
            lines += [
                f"{move['loss']:6.1%}  played  {move['played']}",
                f"{'':8}best    {move['best']}",
                f"{'':8}{move['command']}",
            ]
        worst_moves.append(lines)
    caveat = "A policy always looks perfect to itself, and a stronger one can look worse."
    source = [release_line(results), *hash_lines(results["judge"], results)]
    return paragraphs(Table(title, header, [*map(_row, results["players"])]), *worst_moves, [caveat], source)
