"""In a real browser: the table keeps the game, and says what it is waiting for."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import threading

import numba
import pytest
from numba.extending import overload
from playwright.sync_api import expect

from agents import evaluate
from agents.policies.greedy import GreedyPolicy
from agents.policies.heuristic import HeuristicPolicy
from agents.web import reloading
from gnak_env import SEATS, Record, read_records
from tests.agents.policies.test_memory import REMEMBERING, assert_played_from_memory
from tests.agents.web.conftest import PHONE, Site
from tests.agents.web.pages import (
    ALONE,
    OPENING,
    card,
    click,
    is_above_the_dock,
    let_a_minute_pass,
    mark,
    pawn,
    point,
    press,
    tap,
    track_pawns,
)
from tests.support import DATA, ROOT

TWO_TURNS = ALONE | {"hands": {"prune": ["2", "3"], "blanc": ["2"]}, "pawns": {"prune": [10], "blanc": [30]}}


@pytest.fixture
def before_heuristic(monkeypatch):
    """A list of functions, the first of which is taken out and called whenever the heuristic is asked."""
    steps, act_batch = [], HeuristicPolicy.act_batch

    def act_after_a_step(*arguments):
        steps.pop(0)()
        return act_batch(*arguments)

    monkeypatch.setattr(HeuristicPolicy, "act_batch", act_after_a_step)
    return steps


def play_by_touch(page, name, spot):
    tap(page, card(name), 15, 20)
    tap(page, pawn(spot))
    page.touchscreen.tap(*point(page, "#confirm", -30, 10))


def test_a_bot_that_compiles_hangs_or_fails_says_which_and_what_to_do(play, visit, before_heuristic):
    compiled, failed = threading.Event(), threading.Event()

    def slow_to_compile():
        pass

    @overload(slow_to_compile)
    def _():
        compiled.wait(120)
        return lambda: None

    def compile_hang_and_fail():
        numba.njit(lambda: slow_to_compile())()
        failed.wait(120)
        raise KeyError

    before_heuristic += [compile_hang_and_fail, lambda: None]
    page = visit(play("--against", "heuristic", position=TWO_TURNS), PHONE)
    text, advice = (
        page.locator("#text"),
        re.compile(r"play --resume \S+game-1.jsonl .* --against heuristic .* --port \d+"),
    )
    try:
        play_by_touch(page, "2", 10)
        expect(text).to_contain_text("heuristic is compiling", timeout=60_000)
        compiled.set()
        expect(text).to_contain_text("heuristic is thinking", timeout=60_000)
        let_a_minute_pass(page)
        expect(page.locator("#title")).to_have_text("blanc is not answering", timeout=60_000)
        expect(text).to_contain_text(advice)
    finally:
        compiled.set(), failed.set()
    expect(page.locator("#title")).to_have_text("blanc's bot has failed")
    expect(text).to_contain_text(advice)
    expect(text).not_to_contain_text("thinking")
    tap(page, "#retry")
    assert track_pawns(page, "blanc") == [32]


def test_the_player_goes_on_without_a_hint_that_hangs_or_fails(play, visit, before_heuristic):
    answered = threading.Event()
    before_heuristic += [lambda: 1 / 0, lambda: answered.wait(120)]
    page = visit(play("--hints", "heuristic", position=TWO_TURNS), PHONE)
    try:
        tap(page, "#hint")
        expect(page.locator("#notice")).to_contain_text(
            "heuristic failed: the terminal gives the cause. You can play on"
        )
        tap(page, card("3"))
        tap(page, "#hint")
        let_a_minute_pass(page)
        expect(page.locator("#notice")).to_contain_text("may be stuck. You can play on without", timeout=60_000)
        assert is_above_the_dock(page, "#notice")
        play_by_touch(page, "2", 10)
        expect(page.locator("#log li")).to_have_count(2)
    finally:
        answered.set()
    assert track_pawns(page, "prune") == [12]


def test_a_late_hint_leaves_the_focus_and_the_list_as_they_are(play, visit, before_heuristic):
    answered = threading.Event()
    before_heuristic += [lambda: answered.wait(120) / 0, lambda: answered.wait(120)]
    page = visit(play("--hints", "heuristic", position=OPENING))
    press(page, "2")
    for told in ("heuristic failed", "heuristic advises"):
        answered.clear()
        press(page, "h", "ArrowDown", "ArrowDown")
        meant, box = page.text_content(":focus"), page.locator(":focus").bounding_box()
        answered.set()
        expect(page.locator("#notice")).to_contain_text(told, timeout=60_000)
        assert (page.text_content(":focus"), page.locator(":focus").bounding_box()) == (meant, box)
    press(page, "Enter")
    assert (meant, track_pawns(page, "prune")) == ("7: move the pawn on 30 forward by 5 to 35", [10, 35])


def test_a_late_hint_leaves_the_gift_that_the_mouse_is_about_to_give(play, visit, before_heuristic):
    answered = threading.Event()
    before_heuristic += [lambda: answered.wait(120)] * 2
    hands = {seat: ["3", "K"] for seat in SEATS}
    page = visit(play("--hints", "heuristic", position={"phase": "exchange", "to_move": "prune", "hands": hands}))
    for name in hands["prune"]:  # the hint is one of the two
        answered.clear()
        click(page, card(name))
        click(page, "#hint")
        page.mouse.move(*point(page, "#confirm"))
        answered.set()
        expect(page.locator("#notice")).to_contain_text("advises", timeout=60_000)
        assert page.text_content("#confirm") == f"give the {name} to rose"


HANGS = """
import os, pathlib, threading
lock = threading.Lock()
def act(observations, masks):
    with lock:
        if not (noted := pathlib.Path(__file__ + ".pid")).exists():
            noted.write_text(str(os.getpid()))
            threading.Event().wait(120)
    return masks.argmax(axis=1)
"""


def test_a_users_policy_that_hung_is_ended_and_holds_up_no_new_game_and_no_hint(
    play, visit, tmp_path, monkeypatch, capsys
):
    def hung_process(name):
        while not ((noted := tmp_path / f"{name}.py.pid").exists() and noted.read_text()):
            page.wait_for_timeout(20)
        return int(noted.read_text())

    monkeypatch.setattr(reloading, "SECONDS_TO_HANG", 0.2)
    for name in ("partner", "hints"):
        (tmp_path / f"{name}.py").write_text(HANGS)
    position = ALONE | {"hands": {"prune": ["2"], "rose": ["3"]}}
    partner = f"mix(greedy+{tmp_path}/partner.py:act)"  # at rose, the second of a team plays
    page = visit(play("--partner", partner, "--hints", f"{tmp_path}/hints.py:act", position=position))
    press(page, "h")
    hung = [hung_process("hints")]
    press(page, "h", "h")
    expect(page.locator("#notice")).to_contain_text("advises", timeout=60_000)
    assert "error" not in capsys.readouterr().err  # the page had given the first hint up
    page.keyboard.press("Enter")
    hung.append(hung_process("partner"))
    page.once("dialog", lambda dialog: dialog.accept())
    with page.expect_event("load"):
        page.click("#restart")
    while not page.locator("#log .rose").count():
        page.wait_for_selector("main[aria-busy=false]", timeout=60_000)
        press(page, "1", "ArrowDown", "Enter")
    for process in hung:
        with pytest.raises(ProcessLookupError):
            os.kill(process, 0)


def test_the_printed_commands_work_before_the_first_move_and_try_again_runs_the_corrected_file(
    play, start, visit, tmp_path, capsys
):
    def run_as_printed():
        _, *words = shlex.split(page.inner_text("#text").splitlines()[-1])
        site.stop()
        return start(*words)

    good = "def act(observations, masks):\n    return masks.argmax(axis=1)"
    (mine := tmp_path / "my  bot's.py").write_text(good)
    (broken := tmp_path / "broken.py").write_text(good.replace("argmax", "argmix"))
    position = {"to_move": "prune", "pawns": {"prune": [10], "blanc": [20]}, "hands": {"prune": ["2"], "blanc": ["3"]}}
    options = "--seat", "blanc", "--rules", "track_length=48", "--hints", f"{mine}:act", "--partner", f"{mine}:act"
    site = play(*options, "--against", f"random+{broken}:act", position=position)
    page = visit(site)
    site = run_as_printed()
    click(page, "#retry")
    assert (page.inner_text("#title"), track_pawns(page, "prune"), track_pawns(page, "blanc")) == (
        "Your turn",
        [12],
        [20],
    )
    site.stop()
    press(page, "1", "Enter")
    site = run_as_printed()
    click(page, "#retry")
    (record,) = read_records(tmp_path / "saved" / site.post("save").data["file"])
    assert (record.rules.track_length, len(record.actions)) == (48, 1)
    assert [*record.players.values()] == ["heuristic", "human", "random", f"{mine}:act"]
    assert site.get("about").data["adviser"].endswith("bot's.py:act")

    page = visit(play("--seat", "blanc", "--against", f"{broken}:act", "--partner", f"{broken}:act", position=position))
    assert "--partner heuristic --against heuristic " in page.inner_text("#text")
    for code, title in (("def act(secret", "Prune's bot has failed"), (good, "Your turn")):
        broken.write_text(code)
        click(page, "#retry")
        assert (page.inner_text("#title"), "secret" in page.inner_text("main")) == (title, False)
    assert "did not load" in capsys.readouterr().err


def test_a_stale_tab_or_a_stopped_server_is_said_and_the_game_goes_on(play, visit, tmp_path):
    site = play(position=OPENING)
    page, state = visit(site), site.get("state").data
    site.post("move", turn=state["turn"], actions=[state["choices"][0]["action"]])
    for selector in (card("5"), mark(10)):
        click(page, selector)
    expect(page.locator("#notice")).to_contain_text("Nothing was played: this tab was out of date")
    assert track_pawns(page, "prune") == [10, 35]
    site.stop()
    for selector in (card("K"), mark(10)):
        click(page, selector)
    expect(page.locator("#text")).to_contain_text(f"gnak play --resume {tmp_path / 'saved/game-1.jsonl'}")
    site = play("--resume", tmp_path / "saved/game-1.jsonl", "--port", site.port)
    click(page, "#retry")
    assert (page.inner_text("#title"), track_pawns(page, "prune")) == ("Your turn", [10, 35])

    for selector in (card("7"), mark(10), mark(11)):
        click(page, selector)
    site.post("restart", turn=site.get("state").data["turn"])
    page.click("#save")
    expect(page.locator("#notice")).to_contain_text("earlier game")
    assert not (tmp_path / "saved/game-2.jsonl").exists()
    click(page, "#back")
    expect(page.locator("#notice")).to_contain_text("this tab was out of date")


def test_a_game_that_cannot_be_saved_goes_on_says_so_and_is_not_thrown_away(play, visit, tmp_path):
    site = play(position=ALONE)
    (tmp_path / "saved").write_text("in the way")
    page = visit(site)
    for selector in (card("5"), mark(10)):
        click(page, selector)
    expect(page.locator("#unsaved")).to_be_visible()
    assert site.post("restart", turn=site.get("state").data["turn"]).status == 500
    (tmp_path / "saved").unlink()
    page.click("#save")
    expect(page.locator("#unsaved")).to_be_hidden()
    assert len(next(read_records(tmp_path / "saved/game-1.jsonl")).actions) == 1


def test_closing_the_terminal_while_a_bot_hangs_loses_nothing(visit, tmp_path):
    (tmp_path / "stuck.py").write_text("import time\ndef act(observations, masks):\n    time.sleep(600)")
    (tmp_path / "start.json").write_text(json.dumps(ALONE | {"hands": {"prune": ["2"], "blanc": ["2"], "rose": ["3"]}}))
    options = "--position start.json --against greedy --hints greedy --partner stuck.py:act --no-browser --port 0"
    in_a_terminal = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)"  # even under nohup
    program = f"{in_a_terminal}; from agents.cli import run_as_program; run_as_program()"
    where = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(ROOT)}, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program, "play", *options.split()], **where) as process:
        try:
            page = visit(Site(int(re.search(r":(\d+)/", process.stdout.readline())[1])))
            page.click(card("2"))
            page.click(".choice")
            for _ in range(2):
                expect(page.locator("#text")).to_contain_text("stuck.py:act is thinking", timeout=120_000)
                page.reload()
            expect(page.locator("#kept")).to_contain_text("game-1.jsonl")
            let_a_minute_pass(page)
            expect(page.locator("#title")).to_have_text("rose is not answering", timeout=60_000)
            process.send_signal(signal.SIGHUP)
            process.wait(60)
            expect(page.locator("#text")).to_contain_text(re.compile(r"try again:\s.*--partner heuristic"))
        finally:
            process.kill()
    assert len(next(read_records(tmp_path / "game-1.jsonl")).actions) == 2


def test_a_resumed_game_gets_its_hints_back_but_never_loads_code(play, start, tmp_path, capsys):
    def resume(number):
        site = start("play", "--resume", tmp_path / f"saved/game-{number}.jsonl", "--out", tmp_path / "saved")
        site.post("save")
        return site.get("about").data["adviser"]

    play("--hints", "random").post("save")
    assert [resume(1), resume(2)] == ["random", "random"]
    for text, cause in (('{"hints": "mine.py:act"}', "never loads code: give --hints"), ('{"version": 2}', "version")):
        (tmp_path / "saved/game-1.hints").write_text(text)
        with pytest.raises(SystemExit, match="2"):
            resume(1)
        assert cause in capsys.readouterr().err
    (tmp_path / "saved/game-1.jsonl").unlink()
    start("play", "--out", tmp_path / "saved").post("save")
    assert resume(1) == "champion-3"


def test_a_resumed_game_has_its_bots_hints_and_log_and_says_where_it_saves(start, visit, tmp_path, capsys):
    evaluate("greedy", "random", games=2, record=tmp_path / "whole.jsonl")
    whole = next(read_records(tmp_path / "whole.jsonl"))
    moves = next(count for count in range(100, 200) if whole.game_after(count).to_move == "rose")
    players = {"prune": "search:2", "blanc": "random", "rose": "human", "gris": "heuristic"}
    (saved := tmp_path / "game-1.jsonl").write_text(
        Record(whole.seed, whole.actions[:moves], players=players).to_json()
    )
    saved.with_suffix(".hints").write_bytes((DATA / "game-v1.hints").read_bytes())
    page = visit(start("play", "--resume", saved, "--out", tmp_path))
    expect(page.locator("#log li")).to_have_count(moves)
    page.click("#hint")
    expect(page.locator("#notice")).to_contain_text("heuristic advises", timeout=120_000)
    page.click("#save")
    expect(page.locator("#notice")).to_have_text(f"Saved as {tmp_path}/game-2.jsonl. game-1.jsonl is left as it was.")
    assert next(read_records(tmp_path / "game-2.jsonl")).players == players

    saved.write_text(saved.read_text().replace("heuristic", "mine.py:act"))
    with pytest.raises(SystemExit, match="2"):
        start("play", "--resume", saved)
    assert "gris was played by mine.py:act, and a record never loads code: give --against" in capsys.readouterr().err


def test_a_traceback_can_be_asked_for(play, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("GNAK_TRACEBACK", "1")
    (tmp_path / "broken.py").write_text("def policy(observations, masks):\n    raise KeyError")
    site = play("--seat", "blanc", "--against", f"{tmp_path / 'broken.py'}:policy", position=OPENING)
    assert site.post("advance", turn=site.get("state").data["turn"]).status == 500
    assert 'broken.py", line 2' in capsys.readouterr().err


def test_bots_keep_their_memory_at_the_table_and_in_a_replay(play, start, tmp_path):
    (tmp_path / "mine.py").write_text(REMEMBERING)
    bot = f"{tmp_path}/mine.py:Remembering"
    site = play("--against", bot, "--partner", bot, "--hints", bot, "--rules", "max_rounds=2", "--seed", 1)
    state = site.get("state").data
    while state["waits_for"]:
        turn, shown = [], state
        while state["waits_for"] == "you" and (not turn or shown.get("choices")):
            turn.append(site.post("hint", turn=state["turn"], actions=turn).data["action"])
            shown = site.post("draft", turn=state["turn"], actions=turn).data
        state = site.post("move" if turn else "advance", turn=state["turn"], **{"actions": turn} if turn else {}).data
    site.post("save")
    (record,) = read_records(tmp_path / "saved/game-1.jsonl")
    assert_played_from_memory(record.seed, record.actions, record.players)
    replay = start("replay", tmp_path / "saved/game-1.jsonl", "--policy", bot)
    assert all(
        replay.post("ratings", move=move, seat=None, policy=0).data["choices"][0]["played"] for move in range(30, 50)
    )


def test_a_reports_names_leave_room_for_its_figures_and_stay_in_sight(browser, tmp_path):
    names = [f"runs/ablation-of-the-learning-rate/seed-{seed}/checkpoints/0010000000.safetensors" for seed in (1, 2)]
    players = [GreedyPolicy(), GreedyPolicy()]
    players[0].name, players[1].name = names
    evaluate(*players, games=2, report=tmp_path)
    with browser.new_context(**PHONE) as context:
        (page := context.new_page()).goto((tmp_path / "index.html").as_uri())
        expect(page.locator("td.name")).to_contain_text(["seed-1", "seed-2"])
        expect(page.locator("td[style]").first).to_be_in_viewport(ratio=1)
        expect(page.locator("footer")).to_contain_text(f"{page.inner_text('td.name')} is {names[0]}")
        table = page.locator(".scroll").last
        table.scroll_into_view_if_needed()
        assert table.evaluate("table => { table.scrollLeft = 9999; return table.scrollLeft; }") > 100
        expect(table.locator("td.name").first).to_be_in_viewport(ratio=1)
