"""In a real browser: the table plays what was meant, and keeps the game."""

import json
import re
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from agents import evaluate
from agents.cli import main
from agents.web import app
from gnak_env import Record, read_records
from tests.agents.policies.test_memory import REMEMBERING, assert_played_from_memory
from tests.agents.web.conftest import Site
from tests.agents.web.test_browser import OPENING, card, click, lit, mark, press, settle, track_pawns
from tests.support import ROOT

PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
ALONE = {"to_move": "prune", "pawns": {"prune": [10]}, "hands": {"prune": ["2", "3", "5"]}}


def test_a_tap_on_a_pawn_that_cannot_move_plays_nothing(play, visit):
    page = visit(
        play(position=ALONE | {"pawns": {"prune": [15, 16], "blanc": ["entrant"]}, "hands": {"prune": ["2"]}}), **PHONE
    )
    page.tap(card("2"))
    assert lit(page, "pawn") == ["15"]
    box = page.locator('[data-spot="16"]').bounding_box()
    page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    settle(page)
    assert track_pawns(page, "prune") == [15, 16]


def test_a_click_on_another_pawn_picks_it_and_eating_ones_own_takes_a_second_step(play, visit):
    page = visit(play(position=ALONE | {"pawns": {"prune": [20, 21]}, "hands": {"prune": ["A", "2"]}}))
    for selector in (card("A"), mark(20), mark(21)):
        click(page, selector)
    assert (lit(page, "held"), track_pawns(page, "prune")) == (["21"], [20, 21])
    for ending in ("#cancel", "#sure"):
        if lit(page, "held") != ["20"]:
            click(page, mark(20))
        click(page, '.choice:has-text("eating prune")')
        expect(page.locator("#text")).to_contain_text("eats a pawn of your own team")
        assert track_pawns(page, "prune") == [20, 21]
        click(page, ending)
    assert track_pawns(page, "prune") == [21]


def test_a_7_that_eats_the_partners_pawn_says_so_before_it_is_confirmed(play, visit):
    page = visit(play(position=ALONE | {"pawns": {"prune": [20], "rose": [22]}, "hands": {"prune": ["7"]}}))
    for selector in (card("7"), mark(20)):
        click(page, selector)
    expect(page.locator("#confirm")).to_contain_text("eating your own team's pawn")


def test_a_held_key_or_a_double_click_plays_one_move(play, visit):
    page = visit(play(position=ALONE))
    press(page, "1")
    for _ in range(6):
        page.keyboard.down("Enter")
        settle(page)
    page.keyboard.up("Enter")
    assert track_pawns(page, "prune") == [12]

    page = visit(play(position=ALONE | {"pawns": {"prune": [20, 40]}, "hands": {"prune": ["7"]}}))
    click(page, card("7"))
    page.locator(".choice").first.hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        settle(page)
    assert track_pawns(page, "prune") == [20, 41]


def test_the_focused_card_shows_it(play, visit):
    page = visit(play(position=OPENING))
    press(page, "ArrowRight")
    style = page.evaluate(
        "() => { const s = getComputedStyle(document.activeElement); return {...s, edge: s.outlineColor}; }"
    )
    assert style["edge"] != style["backgroundColor"]
    assert (style["outlineStyle"], style["outlineOffset"]) == ("solid", "2px")


def test_no_text_on_a_phones_board_is_under_ten_pixels(play, visit):
    page = visit(play(position=OPENING | {"played": {"gris": ["10"]}}), **PHONE)
    scale = "Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b)"
    pixels = f"text => parseFloat(getComputedStyle(text).fontSize) * {scale}"
    sizes = page.locator("#board text:visible").evaluate_all(f"all => all.map({pixels})")
    assert (len(sizes) > 100, min(sizes) >= 10) == (True, True)


def test_the_prompts_fit_the_j_and_the_forced_discard_and_show_both_gifts(play, visit):
    hands = {"prune": ["J", "K"], "rose": ["7"], "blanc": ["2"], "gris": ["3"]}
    gifts = {"prune": "7", "rose": "K", "blanc": "3", "gris": "2"}
    page = visit(play(position=OPENING | {"hands": hands, "gifts": gifts}))
    expect(page.locator("#gifts")).to_have_text("You gave rose the 7. Rose gave you the K.")
    click(page, card("J"))
    expect(page.locator("#text")).to_contain_text("then the opponent's pawn")

    page = visit(
        play(position=ALONE | {"pawns": {"prune": [17], "blanc": ["entrant"]}, "hands": {"prune": ["J", "5"]}})
    )
    expect(page.locator("#text")).to_contain_text("The J has no opponent's pawn to switch with. An entrant blocks")


def test_a_policy_that_hangs_stops_neither_saving_nor_a_reload_nor_ctrl_c(visit, tmp_path):
    (tmp_path / "stuck.py").write_text("import time\ndef act(observations, masks):\n    time.sleep(600)")
    (tmp_path / "start.json").write_text(json.dumps(ALONE | {"hands": {"prune": ["2"], "blanc": ["2"], "rose": ["3"]}}))
    options = [
        "--position",
        "start.json",
        "--against",
        "greedy",
        "--partner",
        "stuck.py:act",
        "--no-browser",
        "--port",
        "0",
    ]
    command = [sys.executable, "-c", "from agents.cli import run_as_program; run_as_program()", "play", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, env={"PYTHONPATH": str(ROOT)}, **pipes) as process:
        try:
            page = visit(Site(int(re.search(r":(\d+)/", process.stdout.readline())[1])))
            page.click(card("2"))
            page.click(".choice")
            for _ in range(2):
                expect(page.locator("#text")).to_contain_text("stuck.py:act is thinking", timeout=120_000)
                page.reload()
            expect(page.locator("#log li")).to_have_count(2)
            page.click("#save")
            expect(page.locator("#notice")).to_have_text("Saved as game-1.jsonl.")
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (process.returncode, len(next(read_records(tmp_path / "game-1.jsonl")).actions)) == (130, 2)


def test_ctrl_c_saves_an_unfinished_game(monkeypatch, tmp_path):
    def play_one_move_and_stop(*_):
        (game,) = made
        game.move(game.state()["turn"], [game.state()["choices"][0]["action"]])
        raise KeyboardInterrupt

    made, play_app = [], app.play_app
    monkeypatch.setattr(app, "play_app", lambda game: made.append(game) or play_app(game))
    monkeypatch.setattr("agents.web.server.serve", play_one_move_and_stop)
    (tmp_path / "start.json").write_text(json.dumps(ALONE))
    with pytest.raises(SystemExit, match="130"):
        main(["play", "--position", str(tmp_path / "start.json"), "--out", str(tmp_path)])
    assert next(read_records(tmp_path / "game-1.jsonl")).result == "unfinished"


def test_a_resumed_game_has_its_bots_its_whole_log_and_says_where_it_saves(start, visit, tmp_path, capsys):
    evaluate("greedy", "random", games=2, record=tmp_path / "whole.jsonl")
    whole = next(read_records(tmp_path / "whole.jsonl"))
    moves = next(count for count in range(100, 200) if whole.game_after(count).to_move == "rose")
    players = {"prune": "search:2", "blanc": "random", "rose": "human", "gris": "heuristic"}
    (saved := tmp_path / "game-1.jsonl").write_text(
        Record(whole.seed, whole.actions[:moves], players=players).to_json()
    )
    page = visit(start("play", "--resume", saved, "--out", tmp_path))
    expect(page.locator("#log li")).to_have_count(moves)
    page.click("#save")
    expect(page.locator("#notice")).to_have_text("Saved as game-2.jsonl. game-1.jsonl is left as it was.")
    assert next(read_records(tmp_path / "game-2.jsonl")).players == players

    saved.write_text(saved.read_text().replace("heuristic", "mine.py:act"))
    with pytest.raises(SystemExit, match="2"):
        start("play", "--resume", saved)
    assert "gris was played by mine.py:act, and a record never loads code: give --against" in capsys.readouterr().err


def test_save_in_a_tab_from_an_earlier_game_saves_nothing(play, visit, tmp_path):
    site = play(position=OPENING)
    page = visit(site)
    site.post("restart", turn=site.get("state").data["turn"])
    page.click("#save")
    expect(page.locator("#notice")).to_contain_text("earlier game")
    assert not (tmp_path / "saved").exists()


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


def test_a_reports_names_stay_in_sight_when_its_tables_are_scrolled(browser, tmp_path):
    evaluate("greedy", "random", games=2, report=tmp_path)
    with browser.new_context(**PHONE) as context:
        (page := context.new_page()).goto((tmp_path / "index.html").as_uri())
        table = page.locator(".scroll").last
        table.scroll_into_view_if_needed()
        assert table.evaluate("table => { table.scrollLeft = 9999; return table.scrollLeft; }") > 100
        expect(table.locator("td.name").first).to_be_in_viewport(ratio=1)
