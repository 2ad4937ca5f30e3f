"""Runs the commands of `gnak`, each from the file of its name. Their flags are in gnak_cli/flags.py."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Sequence
from importlib import import_module

from agents.console.signals import STOPS, Signals, signal_of
from gnak_cli.parser import exiting_on_closed_pipe, make_parser
from gnak_env.extras import MissingExtra

_SECONDS_TO_EXIT = 0.5


def main(arguments: Sequence[str] | None = None) -> None:
    parser = make_parser()
    try:
        with exiting_on_closed_pipe(), Signals(), warnings.catch_warnings():
            warnings.showwarning = _show_warning
            warnings.filterwarnings("default", module=r"(agents|gnak_env)\.", category=UserWarning)
            parsed = parser.parse_args(arguments)
            import_module(f"{__name__}.{parsed.command}").run(parsed)
    except KeyboardInterrupt as stop:
        if str(stop):
            print(stop, file=sys.stderr)
        sys.exit(128 + signal_of(stop))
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
