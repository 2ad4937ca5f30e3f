"""What several commands share."""

import argparse
import ctypes
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from agents.evaluation.match import DEFAULT_GAMES
from agents.evaluation.reports.terminal import format_results
from agents.storage.runs import Diverged


def add_rules_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rules", help="the board, such as track_length=64,gate_offset=2; or JSON; or a JSON or TOML file"
    )


def add_starts_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--starts", metavar="FILE", help="begin each game from a position in this record file or JSON list"
    )


def add_ray_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--ray", metavar="ADDRESS", help="play the games on Ray: local, or a cluster's HOST:PORT")


def add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="cpu", help="where torch networks play: cpu (default), cuda or mps")


def add_evaluation_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--resume", action="store_true", help="go on from the outputs, or start if there are none")
    parser.add_argument(
        "--concurrency", type=int, default=1, metavar="N", help="calls of act(game) under way at once (default: 1)"
    )


def add_match_options(parser: argparse.ArgumentParser, games: int | None = DEFAULT_GAMES, seed: int | None = 0) -> None:
    parser.add_argument("--games", type=int, default=games, help=f"for each pairing (default: {DEFAULT_GAMES})")
    parser.add_argument("--seed", type=int, default=seed, help="decides the deals (default: 0)")
    add_rules_option(parser)
    parser.add_argument("--json", action="store_true", help="print the results as one JSON object")
    parser.add_argument("--batch-size", type=int, help="games played at once by a thread; the result is the same")
    parser.add_argument("--threads", type=int, help="the result is the same (default: all cores)")
    add_device_option(parser)
    add_ray_option(parser)


@contextmanager
def only_results_on_stdout() -> Iterator[None]:
    """What a user's code prints goes to standard error, from compiled code and child processes too."""
    _flush_stdout()
    results = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _flush_stdout()
        os.dup2(results, 1)
        os.close(results)


def _flush_stdout() -> None:
    for stream in filter(None, (sys.stdout, sys.__stdout__)):
        stream.flush()
    if os.name == "posix":
        ctypes.CDLL(None).fflush(None)  # what C code has printed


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


@contextmanager
def reporting_divergence() -> Iterator[None]:
    try:
        yield
    except Diverged as error:
        sys.exit(f"error: {error}")
