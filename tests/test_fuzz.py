"""Numba reads its bounds-check switch at import, so the tests of fuzzing.py run in a process of their own."""

import pytest

from tests.support import ROOT, python


@pytest.mark.slow
def test_no_input_reaches_a_kernel_unchecked():
    run = python("-m", "pytest", "-q", "--tb=short", "tests/fuzzing.py", cwd=ROOT, env={"NUMBA_BOUNDSCHECK": "1"})
    assert run.returncode == 0, run.stdout + run.stderr
