import json
import re
import signal
import socket
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from agents.cli import main
from gnak_env import Game, Rules, read_records
from gnak_env.render import render_rgb
from tests.agents.web.conftest import Site
from tests.support import DATA, ROOT

SAMPLE = str(DATA / "records-v1.jsonl")
BOTS = ["--partner", "greedy", "--against", "greedy", "--hints", "greedy", "--no-browser"]


def refusal(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(arguments))
    (line,) = capsys.readouterr().err.splitlines()
    assert stop.value.code == 2
    return line


def test_play_prints_its_address_serves_it_and_stops_quietly():
    as_in_a_terminal = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"  # even in a background job
    )
    command = [
        sys.executable,
        "-c",
        f"{as_in_a_terminal}; from agents.cli import main; main()",
        "play",
        *BOTS,
        "--port",
        "0",
    ]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            port = re.search(r"http://127\.0\.0\.1:(\d+)/", process.stdout.readline())[1]
            page = Site(int(port)).request("GET", "/")
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=30)[1]
    assert (page.status, process.returncode) == (200, 130)
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]


def test_the_champion_plays_by_default_and_the_heuristic_on_other_boards(start):
    assert "champion-3" in start("play").get("state").text
    assert "heuristic" in start("play", "--rules", "track_length=52").get("state").text
    assert start("replay", SAMPLE).get("summary").data["policies"] == ["champion-3"]


def test_play_takes_the_rules_of_the_runs_unless_a_flag_or_a_position_gives_them(start, make_run, tmp_path, capsys):
    def pawns(*arguments):
        site = start("play", *BOTS, "--out", tmp_path, *arguments)
        saved = site.post("save", turn=site.get("state").data["turn"]).data["file"]
        return next(read_records(tmp_path / saved)).rules.pawns

    small, full, position = make_run("small", pawns=1), make_run("full"), tmp_path / "position.json"
    assert [pawns(flag, small) for flag in ("--partner", "--against", "--hints")] == [1, 1, 1]
    assert pawns("--partner", small, "--against", full, "--rules", "pawns=2") == 2
    position.write_text(json.dumps(Game(0, Rules(pawns=3)).to_position()))
    assert pawns("--partner", small, "--against", full, "--position", position) == 3
    capsys.readouterr()
    assert "with pawns=1" in refusal(capsys, "play", "--partner", str(small), "--hints", str(full))


def test_a_port_in_use_gets_a_clear_message(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"port {port}: it is in use" in refusal(capsys, "play", *BOTS, "--port", port)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["play", *BOTS, "--seat", "bleu"], "unknown seat"),
        (["play", *BOTS, "--partner", "gredy"], "did you mean 'greedy'"),
        (["play", *BOTS, "--port", "70000"], "the port must be"),
        (["play", *BOTS, "--out", SAMPLE], "takes a folder"),
        (["play", *BOTS, "--resume", SAMPLE, "--seed", "1"], "its own rules and seed"),
        (["replay", "missing.jsonl"], "missing.jsonl"),
        (["replay", SAMPLE, "--game", "4"], "has no game 4: it holds 3"),
        (["replay", SAMPLE, "--size", "300"], "go with --gif"),
        (["replay", SAMPLE, "--gif", "a.gif", "--moves", "9"], "FIRST:LAST"),
        (["replay", SAMPLE, "--gif", "a.gif", "--moves", "9:3"], "the last of --moves"),
        (["replay", SAMPLE, "--gif", "a.gif", "--size", "4096"], "holds at most 59 moves"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(capsys, monkeypatch, tmp_path, arguments, cause):
    monkeypatch.chdir(tmp_path)
    assert cause in refusal(capsys, *arguments)
    assert not list(tmp_path.iterdir())


def test_the_gif_has_a_frame_for_each_turn_and_ends_on_the_last(tmp_path):
    main(["replay", SAMPLE, "--game", "3", "--seat", "rose", "--size", "200", "--gif", str(tmp_path / "a.gif")])
    record = list(read_records(SAMPLE))[2]
    last = record.game_after(2).preview(record.actions[2])
    expected = render_rgb(record.game_after(3), "rose", last=last, players=record.players, size=200)
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == 3  # the start, a 7 in two shares, and one more move
        gif.seek(2)
        assert np.abs(np.array(gif.convert("RGB"), int) - expected).mean() < 5
