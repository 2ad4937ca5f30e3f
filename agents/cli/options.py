"""What several commands share."""

import argparse
import ctypes
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Any

from agents.cluster import Cluster, usable_cores
from agents.evaluation.match import DEFAULT_GAMES
from gnak_env import Rules
from gnak_env.formats.files import parse_json, read_data, whole_if_possible
from gnak_env.jit.threads import MAX_THREADS

_OUTSIDE_QUOTES = re.compile(r'("(?:[^"\\]|\\.)*")|[A-Z]')


def add_rules_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rules", help="the board, such as track_length=64,gate_offset=2; or JSON; or a JSON or TOML file"
    )


def add_ray_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--ray", metavar="ADDRESS", help="play the games on Ray: local, or a cluster's HOST:PORT")


def add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="cpu", help="where torch networks play: cpu (default), cuda or mps")


def add_match_options(parser: argparse.ArgumentParser, games: int | None = DEFAULT_GAMES, seed: int | None = 0) -> None:
    parser.add_argument("--games", type=int, default=games, help=f"for each pairing (default: {DEFAULT_GAMES})")
    parser.add_argument("--seed", type=int, default=seed, help="decides the deals (default: 0)")
    add_rules_option(parser)
    parser.add_argument("--json", action="store_true", help="print the results as one JSON object")
    parser.add_argument("--batch-size", type=int, help="games played at once by a thread; the result is the same")
    parser.add_argument("--threads", type=int, help="the result is the same (default: all cores)")
    add_device_option(parser)
    add_ray_option(parser)


def open_cluster(address: str | None) -> AbstractContextManager[Cluster | None]:
    return nullcontext() if address is None else Cluster(address)


RulesSpec = Rules | Mapping[str, Any] | str | os.PathLike[str] | None


def parse_rules(rules: RulesSpec) -> Rules:
    if not isinstance(rules, str | os.PathLike):
        return rules if isinstance(rules, Rules) else Rules.from_dict({} if rules is None else rules)
    text = os.fspath(rules)
    if text.lstrip().startswith("{"):
        try:
            return Rules.from_dict(parse_json(text))
        except ValueError as error:
            raise ValueError(f"cannot read --rules: {error}") from None
    if os.path.exists(text):
        options = read_data(text)
        return Rules.from_dict(
            options["rules"] if isinstance(options, dict) and list(options) == ["rules"] else options
        )
    if "=" not in text:
        raise ValueError(f"--rules takes a file or options such as track_length=64, and there is no file {text}")
    return Rules.from_dict(parse_assignments(text.split(",")))


def given_rules(rules: RulesSpec) -> Rules | None:
    """None leaves the choice to the runs that are named."""
    return None if rules is None else parse_rules(rules)


def rules_files(rules: RulesSpec) -> list[Path]:
    return [Path(rules)] if isinstance(rules, str | os.PathLike) and os.path.isfile(rules) else []


def parse_assignments(assignments: list[str]) -> dict[str, Any]:
    """`name=value` pairs. A value is JSON, with true, false and null in any letter case, or else text."""
    values: dict[str, Any] = {}
    for assignment in filter(str.strip, assignments):
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise ValueError(f"{assignment!r} is not of the form name=value")
        if name.lower() in values:
            raise ValueError(f"the key {name!r} is repeated")
        try:
            values[name.lower()] = parse_json(
                _OUTSIDE_QUOTES.sub(lambda part: part[1] or part[0].lower(), text), whole_if_possible
            )
        except ValueError:
            values[name.lower()] = text
    return values


def default_threads() -> int:
    return min(usable_cores(), MAX_THREADS)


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
