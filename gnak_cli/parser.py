"""Reads the command line."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from gnak_cli.flags import COMMANDS


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """A user's mistake is one line."""
        self.exit(2, f"error: {' '.join(message.split())}\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *unused: Any, **more: Any) -> NoReturn:
        from agents.storage.code_hash import code_sha256
        from gnak_env import __version__

        print(f"{__version__} (code {code_sha256()})")
        parser.exit()


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="gnak", description="Train, compare and play Gnak Gnak policies.")
    parser.add_argument(
        "--version", action=_Version, nargs=0, default=argparse.SUPPRESS, help="show the version and exit"
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for add_flags in COMMANDS:
        name, summary = add_flags.__name__, add_flags.__doc__
        add_flags(commands.add_parser(name, help=summary, description=summary, allow_abbrev=False))
    return parser


@contextmanager
def exiting_on_closed_pipe() -> Iterator[None]:
    """As in `gnak evaluate | head`."""
    try:
        try:
            yield
        finally:
            sys.stdout.flush()  # now, while it can still be handled
    except BrokenPipeError:
        for descriptor in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        sys.exit(141)
