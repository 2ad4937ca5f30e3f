"""Help and mistyped flags need no engine, and say what is true of the library."""

from importlib import import_module

import pytest

from gnak_cli import flags
from tests.support import python

HOMES = {
    "ANCHOR": "agents.evaluation.schedules.tournament",
    "BUILT_IN": "agents.loading.names",
    "DECISIONS": "agents.evaluation.exam.questions",
    "DEFAULT_GAMES": "agents.evaluation.match",
    "DEFAULT_JUDGE": "agents.evaluation.mistakes",
    "DEFAULT_MINUTES": "agents.training.defaults",
    "DEFAULT_OPPONENT": "agents.api",
    "DEFAULT_POLICY": "agents.web.options",
    "DEFAULT_WORST": "agents.evaluation.exam.sitting",
    "DISPLAY_SIZE": "gnak_env.render.svg",
    "STANDARD_GAMES": "agents.api",
    "STANDARD_STEPS": "agents.api",
    "STRONG_CARDS": "agents.evaluation.gifts.study",
    "SUITES": "agents.evaluation.schedules.suite",
}


@pytest.mark.parametrize("name", [name for name in vars(flags) if name.isupper() and name != "COMMANDS"])
def test_the_flags_repeat_the_library_s_values(name):
    value = getattr(import_module(HOMES[name]), name)
    assert getattr(flags, name) == (tuple(value) if isinstance(value, dict) else value)


@pytest.mark.parametrize(("arguments", "code"), [("--help", 0), ("train --help", 0), ("evaluate --gmes 2", 2)])
def test_help_and_a_mistyped_flag_import_no_library(arguments, code):
    program = "import sys; sys.modules['numpy'] = None; from gnak_cli.program import main; main()"
    run = python("-c", program, *arguments.split())
    assert run.returncode == code
    assert (run.stdout + run.stderr).startswith("error: unrecognized" if code else "usage: gnak")
