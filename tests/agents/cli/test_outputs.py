"""Output never destroys input, finished work is kept, and standard output holds only results."""

import errno
import fcntl
import json
import os
import resource
import shutil
import subprocess
import sys
from concurrent.futures import Future
from pathlib import Path

import pytest

import agents
from agents.hosting import cluster
from tests.support import DATA, ROOT, python

FIRST = "def act(observations, masks):\n    return masks.argmax(axis=1)\n"
SHORT = ["--games", 4, "--rules", "max_rounds=1"]
EVALUATE = [sys.executable, ROOT / "evaluate.py"]


def every_file():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and "__pycache__" not in path.parts}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--csv", "mine.py"], "which this command reads"),
        (["--record", "link"], "which this command reads"),
        (["--csv", "helper.py"], "which this command reads"),
        (["--out", "data.bin"], "which this command reads"),
        (["--csv", "rules.json"], "which this command reads"),
        (["--csv", "run/checkpoint.safetensors"], "holds code, settings or a model"),
        (["--out", "run/settings.json"], "belongs to the run"),
        (["--csv", "run/log.csv"], "belongs to the run"),  # which is not there yet
        (["--report", "run/tensorboard"], "belongs to the run"),
        (["--csv", "out", "--record", "./out"], "would both write"),
        (["--csv", "out", "--report", "out"], "is a folder"),
        (["--csv", "new/index.html", "--report", "new"], "would both write"),
        (["--record", "site"], "is a folder"),
        (["--report", "site"], "not from a report"),
        (["--report", "data.bin/report"], "takes a folder"),
    ],
)
def test_every_output_is_checked_before_a_game_is_played(refusal, options, cause):
    Path("mine.py").write_text("import helper\ndef load(path):\n    return helper.act")
    Path("helper.py").write_text("def act(observations, masks):\n    open('played', 'w')")
    Path("link").symlink_to("mine.py")
    Path("data.bin").write_text("weights")
    Path("rules.json").write_text("{}")
    Path("site").mkdir()
    Path("site/index.html").write_text("<title>My own page</title>")
    shutil.copytree(DATA / "run-v1", "run")
    before = every_file()
    assert cause in refusal("evaluate", "mine.py:load@data.bin", "random", "--rules", "rules.json", *options)
    assert every_file() == before


def test_a_file_that_a_policy_reads_only_in_play_is_kept(gnak):
    Path("mine.py").write_text(FIRST.replace("return", "open('table.bin').close()\n    return"))
    Path("table.bin").write_text("weights")
    code, _, error = gnak("evaluate", "mine.py:act", "random", *SHORT, "--csv", "table.bin")
    assert (code, Path("table.bin").read_text()) == (2, "weights")
    assert "which this command reads" in error


def test_a_report_replaces_a_report_and_a_file_keeps_its_permissions(gnak):
    command = "evaluate", "greedy", "random", *SHORT, "--report", "report", "--csv", "report/games.csv"
    assert gnak(*command)[0] == 0
    Path("report/games.csv").chmod(0o640)
    assert gnak(*command)[0] == 0
    assert Path("report/games.csv").stat().st_mode & 0o777 == 0o640


NOISY = f"""
import atexit, ctypes, os
os.write(1, b"loading")
atexit.register(print, "leaving")
{FIRST.replace("return", "os.write(1, b'thinking'); ctypes.CDLL(None).printf(b'in C'); return")}
"""


def test_standard_output_holds_only_the_results_and_can_be_named_as_a_file(tmp_path):
    (tmp_path / "mine.py").write_text(NOISY)
    with open(tmp_path / "log", "w") as log:
        print("earlier", file=log, flush=True)
        options = [*map(str, SHORT), "--json", "--record", "/dev/stdout"]
        subprocess.run([*EVALUATE, "mine.py:act", "random", *options], cwd=tmp_path, stdout=log, check=True)
    earlier, *games, rest = (tmp_path / "log").read_text().split("\n", 5)
    assert (earlier, [json.loads(game)["result"] for game in games]) == ("earlier", ["cut off"] * 4)
    assert json.loads(rest)["games"] == 4


def test_a_closed_pipe_gives_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([*EVALUATE, "random", "random", "--games", "2"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (141, b"")


@pytest.mark.slow
def test_a_signal_ends_the_games_under_way_in_other_threads(tmp_path):
    """The blocks would take many minutes, so any end at all shows that they were not waited for."""
    script = (
        "import agents, os, threading\n"
        "agents.play_match('search:1', 'champion', 2)\n"
        "threading.Timer(1, os.kill, [os.getpid(), 15]).start()\n"
        "agents.cli.main(['evaluate', 'search:4096', 'champion', '--threads', '2', '--csv', 'games.csv'])"
    )
    run = python("-c", f"import agents.cli\n{script}", cwd=tmp_path, timeout=200)
    assert (run.returncode, list(tmp_path.iterdir())) == (143, [])


def test_a_full_disk_names_the_file_that_was_being_written(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    for files in (
        ["--csv", "g.csv", "--record", "/dev/null"],
        ["--csv", "/dev/full", "--record", "g.jsonl", "--games", "2"],
    ):
        command = [*EVALUATE, "random", "random", "--games", "400", *files]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, preexec_fn=limit)
        assert (run.returncode, run.stderr.splitlines()[-1].startswith(f"error: {files[1]}")) == (2, True)


def test_no_output_lands_on_a_file_of_a_run_by_any_way(gnak, refusal):
    gnak("train", "--steps", 1, "--set", "hidden=[8]", "--out", "run")
    Path("latest").symlink_to("run")
    for number, file in enumerate(every_file()):
        (link := Path(f"link-{number}")).symlink_to(file)
        for path in (file, link, "latest" / file.relative_to("run")):
            assert str(path) in refusal("evaluate", "greedy", "random", *SHORT, "--csv", path)
    assert "belongs to the run" in refusal("replay", DATA / "records-v1.jsonl", "--gif", "run/curve.png")
    Path("run/log.csv").rename("kept.csv")
    Path("run/log.csv").symlink_to("../kept.csv")
    assert "belongs to the run" in refusal("evaluate", "run", "random", "--out", "run/log.csv")
    for _ in range(2):  # the user's own files may lie beside the run's
        assert gnak("evaluate", "run", "random", *SHORT, "--csv", "run/games.csv", "--report", "run")[0] == 0


def test_two_suites_at_once_write_a_file_each(tmp_path, monkeypatch):
    def interrupted(observations, masks):
        if not os.path.exists("begun"):
            os.mkdir("begun")
            agents.evaluate("random", suite="v1", games=2)
        return masks.argmax(axis=1)

    monkeypatch.chdir(tmp_path)
    agents.evaluate(interrupted, suite="v1", games=2)
    entrants = {path.name: json.loads(path.read_text())["teams"][0]["name"] for path in Path().glob("*.json")}
    assert entrants == {"suite-v1.json": "random", "suite-v1-2.json": "interrupted"}


def test_progress_in_a_log_is_whole_lines(gnak):
    error = gnak("train", "--steps", 1, "--set", "hidden=[8]")[2]
    assert "100%" in error
    assert not set(error) & set("\r\x1b|")


def test_a_run_needs_no_flock(gnak, monkeypatch):
    def unsupported(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    code, _, error = gnak("train", "--steps", 1, "--set", "hidden=[8]")
    assert (code, "no locks" in error) == (0, True)


def test_a_result_that_cannot_be_unpickled_fails_and_does_not_hang():
    task, outcome = Future(), Future()
    task.set_result(b"cno_such_module\nthing\n.")
    cluster._deliver(task, outcome, None)
    with pytest.raises(ValueError, match="no_such_module"):
        outcome.result(timeout=0)


def test_a_worker_with_other_code_is_refused(tmp_path):
    for package in ("agents", "gnak_cli", "gnak_env"):
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__"))
    task = f"_make_task()({cluster.code_sha256()!r}, pack((int, ())))"
    script = f"from agents.hosting.cluster import _make_task, pack, unpack; print(unpack({task}))"
    assert python("-c", script, cwd=tmp_path).stdout == "0\n"
    with open(tmp_path / "agents/policies/greedy.py", "a") as source:
        source.write("KEEP_WORTH[0] = 9\n")
    assert "has other code" in python("-c", script, cwd=tmp_path).stdout


def test_a_machine_with_very_many_cores_can_evaluate(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: set(range(384)))
    assert agents.evaluate("greedy", "random", games=4)["games"] == 4


def test_make_refuses_an_old_python_and_leaves_nothing(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.version_info = 3, 9, 0")
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(tmp_path)}
    run = subprocess.run(
        ["make", f"PYTHON={sys.executable}"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert "this needs Python 3.11 to 3.14" in run.stderr
    assert not (tmp_path / ".venv").exists()
