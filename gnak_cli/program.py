"""The program `gnak`."""

from collections.abc import Sequence

from gnak_cli.parser import exiting_on_closed_pipe, make_parser


def main(arguments: Sequence[str] | None = None) -> None:
    with exiting_on_closed_pipe():
        make_parser().parse_args(arguments)  # help and mistyped flags end here, before the slow import
    from agents.cli import run_as_program

    run_as_program(arguments)
