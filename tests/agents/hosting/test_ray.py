"""Ray is tested in a network namespace with only loopback: this starts the tests of on_a_cluster.py there."""

import subprocess
import sys

import pytest

from benchmarks.loopback import isolated
from tests.support import ROOT


@pytest.mark.parametrize("marks", ["not slow", pytest.param("slow", marks=pytest.mark.slow)])
def test_on_a_two_node_cluster(marks):
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-m", marks, "tests/agents/hosting/on_a_cluster.py"]
    run = subprocess.run(isolated(command), cwd=ROOT, capture_output=True, text=True, timeout=800)
    assert run.returncode == 0, run.stdout + run.stderr
