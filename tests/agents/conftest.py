import pytest

from agents.cli import main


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
