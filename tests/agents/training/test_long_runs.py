"""A run survives signals, a full disk, a second trainer and NaN."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest

from agents import load_policy
from agents.cli import main
from agents.training import run_folder
from agents.training.monitor import Monitor
from agents.training.settings import Settings
from tests.support import ROOT

RUN = ["--set", "hidden=[8]", "--set", "games=12", "--set", "pool_share=0.5", "--set", "checkpoint_seconds=0"]
RUN += ["--set", "lookahead=0.5", "--set", 'features=["board", "line"]']


def steps_saved(run="run"):
    summary = Path(run, "settings.json")
    return json.loads(summary.read_text())["spent"]["steps"] if summary.exists() else 0


@contextmanager
def trainer_under_way(*arguments):
    command = [sys.executable, ROOT / "train.py", "--out", "run", *RUN, *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            deadline = time.monotonic() + 400
            while steps_saved() < 8_000:
                assert process.poll() is None, process.stderr.read()
                assert time.monotonic() < deadline
                time.sleep(0.01)
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def whole_run(tmp_path_factory):
    path = tmp_path_factory.mktemp("whole")
    main(["train", "--steps", "24000", "--out", str(path), *RUN])
    return path


@pytest.mark.parametrize(
    ("kill", "code"),
    [
        pytest.param(signal.SIGINT, 130, marks=pytest.mark.slow),
        pytest.param(signal.SIGTERM, 143, marks=pytest.mark.slow),
        (signal.SIGKILL, -9),
    ],
)
def test_a_killed_run_resumes_to_the_weights_of_one_that_was_not(gnak, whole_run, kill, code):
    with trainer_under_way("--steps", 24_000) as process:
        process.send_signal(kill)
        assert "Traceback" not in process.communicate(timeout=120)[1]
        assert process.returncode == code
    checkpoint = run_folder.load(Path("run"))
    assert 8_000 <= checkpoint.counters["steps"] < 24_000
    assert {name.split("/")[0] for name in checkpoint.state} >= {"optimizer", "pool0"}
    load_policy("run")

    assert gnak("train", "--resume", "--out", "run")[0] == 0
    assert load_policy("run").sha256 == load_policy(whole_run).sha256


def test_a_second_trainer_is_refused_and_a_full_disk_keeps_the_checkpoint(gnak, refusal):
    with trainer_under_way("--algo", "ppo", "--minutes", 5, "--set", "rollout_steps=128") as process:
        assert "another trainer" in refusal("train", "--resume", "--out", "run")
        assert "another trainer" in refusal("train", "--out", "run")
        # From now on its writes fail partway, as they do on a full disk.
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
        error = process.communicate(timeout=120)[1]
    assert "Traceback" not in error
    assert error.splitlines()[-1].endswith("checkpoint.safetensors: File too large")
    assert not list(Path("run").glob(".*.partial"))
    saved = run_folder.load(Path("run")).counters["steps"]
    assert gnak("train", "--resume", "--out", "run", "--steps", saved + 1)[0] == 0
    assert steps_saved() == saved + 2 * 12 * 128


def test_a_run_is_never_overwritten_or_resumed_with_other_settings(gnak, refusal):
    gnak("train", "--steps", 1, "--out", "run", *RUN)
    before = {path: path.read_bytes() for path in Path("run").rglob("*") if path.is_file()}
    assert "never overwritten" in refusal("train", "--steps", 1, "--out", "run")
    assert "started with seed = 0" in refusal("train", "--resume", "--out", "run", "--seed", 1)
    assert all(path.read_bytes() == data for path, data in before.items())

    Path("notes").mkdir()
    Path("notes/mine.txt").touch()
    assert "never overwritten" in refusal("train", "--out", "notes")
    assert os.listdir("notes") == ["mine.txt"]


@pytest.mark.parametrize("algo", ["td", "ppo"])
def test_divergence_stops_the_run_before_it_replaces_good_weights(gnak, algo):
    options = [
        "--init",
        "champion",
        "--set",
        "learning_rate=1e20",
        "--set",
        "checkpoint_seconds=0",
        "--set",
        "games=16",
    ]
    assert "NaN" in gnak("train", "--algo", algo, "--steps", 10**6, "--out", "run", *options)[0]
    np.testing.assert_equal(load_policy("run").weights, load_policy("champion").weights)


def test_a_signal_that_arrives_twice_still_saves(gnak):
    twice = "os.kill(os.getpid(), 15); os.kill(os.getpid(), 15)"
    Path("mine.py").write_text(
        f"import os\ndef act(views, masks):\n    if len(masks) > 32: {twice}\n    return masks.argmax(1)"
    )
    code, _, error = gnak("train", "--out", "run", "--opponent", "mine.py:act", "--set", "hidden=[8]")
    assert (code, error.splitlines()[-1]) == (143, "stopped and saved: go on with --resume --out run")
    assert steps_saved() > 0
    assert "run is an unfinished run" in gnak("evaluate", "run", "greedy", "--games", 2)[2]


def test_a_stopped_run_draws_its_whole_curve(tmp_path, monkeypatch):
    monkeypatch.setattr("agents.training.monitor.draw_run", lambda curve: b"%d points" % len(curve))
    with closing(Monitor(tmp_path, Settings.from_dict({}), [greedy := load_policy("greedy")], [], 0)) as monitor:
        for second in (1, 2):
            monitor.measure(greedy, 0.1, 100 * second, second, [100 * second])
        assert (tmp_path / "curve.png").read_bytes() == b"1 points"
    assert (tmp_path / "curve.png").read_bytes() == b"2 points"


@pytest.mark.slow
def test_a_signal_does_not_wait_for_compiling(tmp_path):
    command, cold = (
        [sys.executable, ROOT / "train.py", "--out", "run"],
        {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)},
    )
    with subprocess.Popen(command, cwd=tmp_path, env=cold, stderr=subprocess.PIPE, text=True) as process:
        assert any("compiling" in line for line in process.stderr)
        process.terminate()
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 143
    assert not list(tmp_path.rglob("complete"))


def test_a_run_resumes_from_any_folder_but_only_against_the_same_opponent(gnak, refusal, monkeypatch):
    Path("mine.py").write_text("from helper import act")
    (helper := Path("helper.py").absolute()).write_text("def act(views, masks):\n    return masks.argmax(1)")
    gnak("train", "--steps", 1, "--out", "run", "--opponent", "mine.py:act+greedy", "--set", "hidden=[8]")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert gnak("train", "--resume", "--out", "../run", "--steps", 2000)[0] == 0
    helper.write_text("def act(views, masks):\n    return 126 - masks[:, ::-1].argmax(1)")
    assert "opponent mine.py:act+greedy has changed" in refusal("train", "--resume", "--out", "../run", "--steps", 4000)


def test_a_best_response_is_not_the_newest_run(gnak):
    run = gnak("train", "--steps", 1, "--set", "hidden=[8]")[1].strip()
    assert gnak("exploit", "random", "--steps", 1, "--games", 2)[0] == 0
    _, out, error = gnak("evaluate", "--games", 2, "--json")
    assert (json.loads(out)["teams"][0]["name"], "unfinished" in error) == (run, False)


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_full_disk_under_tensorboard_names_its_file(gnak, monkeypatch):
    def append(*arguments):
        Path("/dev/full").write_text("an event")

    monkeypatch.setattr("tensorboard.compat.tensorflow_stub.io.gfile.LocalFileSystem.append", append)
    code, _, error = gnak("train", "--steps", 1, "--out", "run", *RUN)
    assert (code, error.splitlines()[-1].startswith("error: run/tensorboard/events.out")) == (2, True)
