"""The `gnak` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import gnak_env
from agents.commands import evaluate, exploit, play, replay, train
from gnak_env.extras import MissingExtra

COMMANDS = {"train": train, "evaluate": evaluate, "exploit": exploit, "play": play, "replay": replay}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """A user's mistake is one line."""
        self.exit(2, f"error: {' '.join(message.split())}\n")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="gnak", description="Train, compare and play Gnak Gnak policies.")
    parser.add_argument("--version", action="version", version=gnak_env.__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, command in COMMANDS.items():
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__, allow_abbrev=False)
        command.add_arguments(subparser)
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    parser = make_parser()
    parsed = parser.parse_args(arguments)
    try:
        COMMANDS[parsed.command].run(parsed)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # as in `gnak evaluate | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (ValueError, OSError, MemoryError, MissingExtra) as error:
        if os.environ.get("GNAK_TRACEBACK"):
            raise
        is_about_file = isinstance(error, OSError) and error.filename
        parser.error(f"{error.filename}: {error.strerror}" if is_about_file else str(error))  # type: ignore[union-attr]
