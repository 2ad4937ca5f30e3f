"""The `gnak` command."""

import argparse
import os
import signal
import sys
import threading
import warnings
from collections.abc import Sequence
from typing import NoReturn

import gnak_env
from agents.cli import analyse, compare, evaluate, exploit, gifts, play, replay, train
from agents.console.signals import STOPS, Signals, signal_of
from agents.storage.code_hash import code_sha256
from gnak_env.extras import MissingExtra

COMMANDS = {
    "train": train,
    "evaluate": evaluate,
    "compare": compare,
    "analyse": analyse,
    "gifts": gifts,
    "exploit": exploit,
    "play": play,
    "replay": replay,
}
_SECONDS_TO_EXIT = 0.5


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """A user's mistake is one line."""
        self.exit(2, f"error: {' '.join(message.split())}\n")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="gnak", description="Train, compare and play Gnak Gnak policies.")
    parser.add_argument("--version", action="version", version=f"{gnak_env.__version__} (code {code_sha256()})")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, command in COMMANDS.items():
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__, allow_abbrev=False)
        command.add_arguments(subparser)
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    parser = make_parser()
    try:
        with Signals(), warnings.catch_warnings():
            warnings.showwarning = _show_warning
            warnings.filterwarnings("default", module=r"(agents|gnak_env)\.", category=UserWarning)
            try:
                parsed = parser.parse_args(arguments)
                COMMANDS[parsed.command].run(parsed)
            finally:
                sys.stdout.flush()  # now, while a closed pipe can still be handled
    except KeyboardInterrupt as stop:
        if str(stop):
            print(stop, file=sys.stderr)
        sys.exit(128 + signal_of(stop))
    except BrokenPipeError:  # as in `gnak evaluate | head`
        for descriptor in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        sys.exit(141)
    except (ValueError, OSError, MemoryError, MissingExtra) as error:
        if os.environ.get("GNAK_TRACEBACK"):
            raise
        is_about_file = isinstance(error, OSError) and error.filename
        parser.error(f"{error.filename}: {error.strerror}" if is_about_file else str(error))  # type: ignore[union-attr]


def run_as_program(arguments: Sequence[str] | None = None) -> None:
    """`main`, in a process that ends with it."""
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # Windows may lack a name's letters
    try:
        main(arguments)
    except SystemExit as stop:
        if isinstance(stop.code, int) and stop.code - 128 in STOPS:
            # All is saved. Python would now wait for threads that may be compiling, or in a user's policy.
            signal.signal(stop.code - 128, signal.SIG_IGN)
            deadline = threading.Timer(_SECONDS_TO_EXIT, os._exit, [stop.code])
            deadline.daemon = True
            deadline.start()
        raise
    finally:
        os.dup2(2, 1)  # what a user's code prints at exit is no result either


def _show_warning(message: Warning | str, *where: object, **more: object) -> None:
    print(f"warning: {message}", file=sys.stderr)
