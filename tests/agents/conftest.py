import json
import shutil
from pathlib import Path

import pytest

from agents.cli import main
from agents.policies.network import load_network
from gnak_env import Rules
from tests.support import DATA


@pytest.fixture
def gnak(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder, and returns its exit code, standard output and standard error."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            main([str(argument) for argument in arguments])
            code = 0
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run


@pytest.fixture
def refusal(gnak):
    """Runs a command that holds a mistake, and returns its one line."""

    def run(*arguments):
        code, out, error = gnak(*arguments)
        assert (code, out) == (2, "")
        assert error.startswith("error: ")
        assert error.count("\n") == 1
        return error

    return run


@pytest.fixture
def make_run(tmp_path):
    """Makes a run folder as if it had been trained with this seed and these rules, in no time."""

    def make(name, seed=0, **rules):
        folder, network = Path(shutil.copytree(DATA / "run-v1", tmp_path / name)), load_network(DATA / "run-v1")
        network.weights, network.rules = network.design.initial_weights(seed), Rules(**rules)
        network.save(folder / "weights.safetensors")
        stored = json.loads((folder / "settings.json").read_text())
        stored["settings"]["seed"] = seed
        (folder / "settings.json").write_text(json.dumps(stored))
        return folder

    return make
