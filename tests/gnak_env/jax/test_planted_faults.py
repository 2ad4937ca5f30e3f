"""A wrong rule in either engine fails the tests that hold the two equal. Each is tried in a copy of the source."""

import shutil

import pytest

from tests.support import ROOT, python

pytest.importorskip("pgx")

# The file, the right text, the wrong text, and the test that notices.
FAULTS = {
    "a -4 lands on an entrant": ("{}/board.py", "-1) > BACKWARD_STEPS", "-1) >= BACKWARD_STEPS", "listed_cases"),
    "a lane move needs a spare square": ("{}/board.py", "target <= lane_limit", "target < lane_limit", "any_rules"),
    "the deal passes to the left": ("{}/turn.py", "game.dealer, -1)", "game.dealer, 1)", "any_rules"),
    "a 7 spares where it lands": ("jax/seven.py", "squares - source) <=", "squares - source) <", "listed_cases"),
    "the owner's entrant takes room": ("jax/seven.py", " & (seat != EACH_SEAT)", "", "crowded"),
    "an eaten pawn has room": ("engine/seven.py", "owner) - source) > covered", "owner) - source) > 0", "crowded"),
    "a gift shows too soon": ("jax/observation.py", " * (game.phase != EXCHANGING)", "", "whole_games and usual"),
    "the idle switch is always on": ("engine/legal.py", " & (game.idle_switch != 0)", "", "any_rules"),
    "the shuffle loses a carry": ("jax/chance.py", " + (low < a[1])", "", "any_rules"),
}  # fmt: skip
each_fault = pytest.mark.parametrize(
    ("file", "right", "wrong", "test"),
    [
        pytest.param(path, *rest, id=f"{path}: {name}")
        for name, (file, *rest) in FAULTS.items()
        for path in sorted({file.format("engine"), file.format("jax")})
    ],
)


@each_fault
def test_the_fault_has_one_place(file, right, wrong, test):
    assert (ROOT / "gnak_env" / file).read_text().count(right) == 1


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """One for all the faults, so that each recompiles only the kernels that it changes."""
    folder = tmp_path_factory.mktemp("source")
    for package in ("gnak_env", "tests"):
        shutil.copytree(ROOT / package, folder / package)
    shutil.copy(ROOT / "pyproject.toml", folder)
    return folder


@pytest.mark.slow
@each_fault
def test_the_fault_is_caught(file, right, wrong, test, copy):
    source = copy / "gnak_env" / file
    text = source.read_text()
    source.write_text(text.replace(right, wrong))
    arguments = "-m", "pytest", "tests/gnak_env/jax/test_equal_engines.py", "-k", test
    try:
        run = python(*arguments, cwd=copy, env={"PYTHONPATH": str(copy), "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"})
    finally:
        source.write_text(text)
    assert "1 failed" in run.stdout and "AssertionError" in run.stdout, run.stdout
