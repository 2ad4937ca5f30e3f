"""Numba reads its bounds-check switch at import, so the tests of fuzzing.py run in a process of their own."""

import pytest

from tests.support import ROOT, python


@pytest.mark.parametrize("examples", [20, pytest.param(300, marks=pytest.mark.slow)])
def test_the_kernels_stay_in_bounds(examples):
    switches = {"NUMBA_BOUNDSCHECK": "1", "FUZZ_EXAMPLES": str(examples)}
    run = python("-m", "pytest", "-q", "--tb=short", "tests/fuzzing.py", cwd=ROOT, env=switches)
    assert run.returncode == 0, run.stdout + run.stderr
