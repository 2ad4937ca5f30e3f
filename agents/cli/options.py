"""What several commands share."""

import argparse
import ctypes
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from agents.evaluation.reports.terminal import format_results
from agents.storage.runs import Diverged


def keywords(arguments: argparse.Namespace, *left_out: str) -> dict[str, Any]:
    """The flags, as the keywords of the command's function in Python."""
    return {name: value for name, value in vars(arguments).items() if name not in ("command", "json", *left_out)}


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
def showing(as_json: bool, in_words: Callable[[Any], str] = format_results) -> Iterator[Callable[[Any], None]]:
    """Gives a function that prints results, and prints those that an exception has kept."""

    def show(results: dict[str, Any]) -> None:
        print(json.dumps(results, indent=2) if as_json else in_words(results))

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
