"""In a real browser: a replay explains the game."""

import csv
import json
import re
import shlex
import threading
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from agents import evaluate, load_policy
from agents.cli import main
from agents.evaluation.mistakes import judge_game
from agents.policies.greedy import GreedyPolicy
from agents.web import animation, reloading, review
from gnak_env import Record, read_records
from tests.agents.web.conftest import PHONE, commands
from tests.agents.web.pages import click, let_a_minute_pass, point, press, settle, tap
from tests.support import DATA, ROOT


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    evaluate("greedy", "heuristic", games=4, record=folder / "games.jsonl", csv=folder / "games.csv")
    return folder / "games.jsonl"


@pytest.fixture(scope="module")
def site(games):
    with commands() as start:
        yield start("replay", games)


def shown_move(page):
    return int(page.inner_text("#title").split()[1])


def marked_moves(page):
    return sorted(page.locator(".mistake").evaluate_all("all => all.map(mark => Number(mark.dataset.move))"))


def test_the_graph_has_a_scale_and_marks_the_mistakes_that_analyse_finds(start, visit, games, capsys):
    main(["analyse", str(games), "--json"])
    analysis = json.loads(capsys.readouterr().out)
    worst, judged = analysis["players"][-1]["worst"][0], f"as {analysis['judge']} sees it"
    page = visit(start("replay", games, "--game", worst["game"], "--move", worst["move"]))  # each with its default
    expect(page.locator("#legend")).to_contain_text(judged)
    expect(page.locator("#mistake p")).to_contain_text(
        [f"{worst['seat']} gave up {worst['loss']:.1%}, {judged}", worst["played"][3:], worst["best"][3:]]
    )
    marked = marked_moves(page)
    press(page, "Home", "n", "n", "n", "p")
    assert shown_move(page) == marked[1]
    click(page, f'.mistake[data-move="{worst["move"]}"]')
    assert shown_move(page) == worst["move"]
    radii = page.locator(".mistake").evaluate_all("all => all.map(mark => mark.r.baseVal.value)")
    assert radii == sorted(radii)  # so that no small one covers a worse one
    page.select_option("#view", worst["seat"])
    press(page, "Home", "w")
    assert shown_move(page) == worst["move"]
    expect(page.locator("#mistake")).to_contain_text(worst["best"][3:])
    assert page.locator("#graph .chance").all_text_contents() == ["0%", "50%", "100%"]
    page.mouse.click(point(page, '.tick:text-is("100")')[0], page.locator("#graph").bounding_box()["y"] + 1)
    settle(page)
    assert abs(shown_move(page) - 100) < 10


def test_a_best_7_shows_all_its_shares(site, visit, games):
    def steps_in(words):
        return [int(steps) for steps in re.findall(r"forward by (\d)", words)]

    found = [
        (game, point["move"], mistake)
        for game in (1, 2, 3, 4)
        for point in site.post("graph", move=0, seat=None, game=game).data["points"]
        if point["loss"] and (mistake := site.post("graph", move=point["move"], seat=None, game=game).data["mistake"])
    ]
    sevens = [words for *_, mistake in found for words in (mistake["best"], mistake["played"]) if words[0] == "7"]
    assert {sum(steps_in(words)) for words in sevens} == {7}
    game, move, mistake = next(each for each in found if ", then" in each[2]["best"])
    page = visit(site, place=f"#game={game}&move={move}")
    expect(page.locator("#mistake")).to_contain_text(f"Best: {mistake['best']}")
    press(page, "ArrowLeft")
    first, *rest = page.inner_text(".rating span").splitlines()
    assert rest
    assert mistake["best"].endswith(", ".join([first.removeprefix("7: "), *rest]))


def test_only_the_first_share_of_a_best_7_is_marked_as_played(start, visit, tmp_path):
    record = Record(0, (), position={"to_move": "prune", "pawns": {"prune": [66, "home1"]}, "hands": {"prune": ["7"]}})
    (file := tmp_path / "game.jsonl").write_text(record.to_json())
    (best, *_) = start("replay", file).post("ratings", move=0, seat=None, policy=0).data["choices"]
    file.write_text(replace(record, actions=[best["action"]]).to_json())
    page = visit(start("replay", file))
    assert best["rest"]
    assert page.inner_text(".rating span").splitlines() == [f"{best['words']} (played)", *best["rest"]]


def test_a_replay_steps_scrubs_and_changes_view(start, visit, tmp_path):
    sample = next(read_records(DATA / "records-v1.jsonl"))
    record = Record(sample.seed, sample.actions, sample.rules, {"rose": "<img src=x>"})
    (tmp_path / "game.jsonl").write_text(record.to_json())
    page = visit(start("replay", tmp_path / "game.jsonl", "--policy", "greedy", "--policy", "random"))
    expect(page.locator("#log li")).to_have_count(len(record.actions))
    page.locator("#log button").nth(49).click()
    expect(page.locator("#title")).to_contain_text("Move 50 of")
    page.locator("#scrub").fill("99")
    page.focus("#view")  # the keys work whatever has the focus
    press(page, "ArrowRight", "ArrowRight", "ArrowLeft")
    game = record.game_after(100)
    expect(page.locator("#title")).to_have_text(f"Move 100 of {len(record.actions)}")
    expect(page.locator("#log [aria-current]")).to_contain_text(record.game_after(99).describe(record.actions[99]))
    expect(page.locator(".rating")).to_have_count(len(game.legal_actions()))
    expect(page.locator(".rating.played")).to_contain_text(game.describe(record.actions[100]))

    page.select_option("#policy", "random")
    expect(page).to_have_url(re.compile("policy=2$"))
    page.reload()
    expect(page.locator("#note")).to_contain_text("random rates")

    hands = game.to_position()["hands"]
    assert page.locator("[data-card] text").count() == sum(map(len, hands.values()))
    page.select_option("#view", "rose")
    settle(page)
    assert page.locator("[data-card] text").all_text_contents() == hands["rose"]
    expect(page.locator('[data-panel="rose"]')).to_contain_text("<img src=x>")
    expect(page.locator("img")).to_have_count(0)

    page.focus("#last")
    page.keyboard.press(" ")
    expect(page.locator("#title")).to_contain_text("Move 102", timeout=30_000)
    press(page, "End")
    expect(page.locator("#text")).to_contain_text("prune and <img src=x> won, as prune and rose")


def test_a_seats_view_shows_only_the_past_and_the_address_keeps_the_seat(site, visit, games):
    record = next(read_records(games))
    points = site.post("graph", move=0, seat=None).data["points"]
    own = [point["move"] for point in points if point["loss"] and point["seat"] == "rose"]
    move = own[1] - 1
    page = visit(site, PHONE, f"#game=1&move={move}")
    assert (page.locator(".rating.played").count(), "won" in page.inner_text("#text")) == (1, True)
    page.select_option("#view", "rose")
    expect(page).to_have_url(re.compile(f"#game=1&move={move}&seat=rose$"))
    page.reload()
    expect(page.locator(".rating").first).to_be_visible()
    settle(page)
    assert (marked_moves(page), page.locator("#log li").count()) == (own[:1], move)
    assert max(int(point.split(",")[0]) for point in page.get_attribute(".curve", "points").split()) <= move
    assert not re.search(r"\(played\)|\bwon\b|give the \w+ to (blanc|gris)", page.text_content("main"))
    logs = [site.post("frame", move=move, seat="rose").data["log"] for move in (4, 5)]  # the last gift is move 5
    gifts = [next(each["words"] for each in log if each["words"].endswith("to rose")) for log in logs]
    assert gifts == ["give a card to rose", f"give the {record.game_after(5).to_position()['gifts']['prune']} to rose"]
    page.locator("#on").scroll_into_view_if_needed()
    tap(page, "#on", 40, 8)
    assert (shown_move(page), marked_moves(page)) == (own[1], own[:2])
    page.tap("#pick")
    expect(page.locator(".game[aria-current] small")).to_have_text(f"{len(record.actions)} moves")
    listed = site.post("games", first=1, game=2, move=move, seat="rose").data["games"]
    assert [each["result"] is None for each in listed] == [False, True, False, False]


def test_a_seat_is_told_the_same_whatever_comes_later(start, site, games, tmp_path):
    record = next(read_records(games))
    splits = [move for move in range(len(record.actions)) if record.game_after(move).phase == "split"]
    moves = sorted({10, 11, 12, 13, *splits[:4]})
    cut = (Record(record.seed, record.actions[:move], players=record.players).to_json() for move in moves)
    (tmp_path / "cut.jsonl").write_text("\n".join(cut))
    short = start("replay", tmp_path / "cut.jsonl")
    for game, move in enumerate(moves, 1):
        for seat in {record.game_after(move).to_move, "rose"}:
            for name, more in (("frame", {}), ("graph", {}), ("ratings", {"policy": 0})):
                whole = site.post(name, move=move, seat=seat, **more).text
                part = short.post(name, move=move, seat=seat, game=game, **more).text
                assert re.sub(r"(\.\d{4})\d+", r"\1", whole) == re.sub(
                    r"(\.\d{4})\d+", r"\1", part.replace('"unfinished"', "null")
                )


def test_a_seat_is_not_told_the_winner_by_its_games_twin_nor_that_an_unjudged_game_has_no_mistake(
    start, visit, tmp_path
):
    evaluate("heuristic", "heuristic", games=4, rules="track_length=48", record=tmp_path / "own.jsonl")
    page = visit(start("replay", tmp_path / "own.jsonl"), place="#game=2&move=40&seat=rose")
    for key, words in (("n", "No move can be called a mistake: champion-3"), ("w", "No move can be called the worst")):
        press(page, key)
        assert (page.inner_text("#notice").startswith(words), shown_move(page)) == (True, 40)
    page.click("#pick")
    expect(page.locator(".game")).to_have_count(4)
    assert ["won" in line for line in page.locator(".game").all_inner_texts()] == [False, False, True, True]
    page.evaluate("() => { location.hash = 'game=9'; }")
    expect(page.locator("#notice")).to_have_text(re.compile(r"^\S+own.jsonl has no game 9"))


def test_a_worst_move_that_is_no_mistake_names_the_better_move_too(start, games, tmp_path):
    record = next(read_records(games))
    judged = judge_game(load_policy("champion-3"), record)
    move = int(np.argmax(judged.losses > 0.0005))
    (tmp_path / "short.jsonl").write_text(replace(record, actions=record.actions[: move + 1]).to_json())
    note = start("replay", tmp_path / "short.jsonl").post("worst_move", seat=None).data["note"]
    assert judged.losses[move] < 0.02
    assert f"Best: {record.game_after(move).describe(judged.best_actions[move])}"[:14] in note


def test_the_picker_names_the_winners_and_lists_a_large_file_by_pages(start, visit, games, tmp_path):
    (tmp_path / "many.jsonl").write_text(games.read_text() * 2500)
    page, last = visit(start("replay", tmp_path / "many.jsonl")), list(read_records(games))[3]
    page.click("#pick")
    expect(page.locator(".game")).to_have_count(25)
    winner = f"{last.players[last.result]} won, as {last.result} and"
    expect(page.locator(".game").nth(3)).to_contain_text(f"4heuristic against greedy{winner}")
    expect(page.locator("#count")).to_have_text("of 10,000")
    page.locator(".game").last.scroll_into_view_if_needed()
    page.click("#later")
    expect(page.locator('.game b:text-is("26")')).to_be_in_viewport()
    page.fill("#number", "10000")
    page.keyboard.press("Enter")
    expect(page.locator("#title")).to_have_text(f"Move 0 of {len(last.actions)}")
    expect(page).to_have_url(re.compile("#game=10000&move=0$"))


def test_the_page_stays_put_with_the_server_stopped_and_keeps_its_place_after_a_restart(start, visit, games):
    site = start("replay", games)
    page = visit(site, place=(place := "#game=2&move=30&seat=gris"))

    def assert_in_place():
        settle(page)
        assert (shown_move(page), page.input_value("#scrub"), page.input_value("#view")) == (30, "30", "gris")
        assert (page.url, page.inner_text("#text")) == (site.address + place, "games.jsonl, game 2")

    page.wait_for_function("() => sessionStorage.replay")
    site.stop()
    press(page, "End", "ArrowLeft")
    page.select_option("#view", "rose")
    expect(page.locator("#notice")).to_contain_text("does not answer")
    page.wait_for_timeout(100)  # the address is written late
    assert_in_place()

    site = start("replay", games, "--port", site.port)
    with page.expect_event("load"):
        page.keyboard.press("ArrowRight")
    assert_in_place()

    site.stop()
    start("replay", DATA / "records-v1.jsonl", "--seat", "blanc", "--port", site.port)
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#text")).to_have_text("records-v1.jsonl, game 1")
    assert (shown_move(page), page.input_value("#view")) == (0, "blanc")


def test_a_rater_is_named_in_full_and_the_board_goes_on_while_it_hangs(start, visit, games, monkeypatch):
    name, rate, may_answer = "runs/" + "a-very-long-name/" * 6 + "best", GreedyPolicy.rate, threading.Event()
    monkeypatch.setattr(GreedyPolicy, "name", name)
    monkeypatch.setattr(GreedyPolicy, "rate", lambda *arguments: may_answer.wait(120) and rate(*arguments))
    may_answer.set()
    page = visit(start("replay", games, "--policy", "greedy"), PHONE)
    expect(page.locator("#note")).to_contain_text(name)
    assert page.locator("#note").evaluate("note => note.scrollWidth <= note.clientWidth && note.clientWidth < 390")
    may_answer.clear()
    try:
        for move in (1, 2):
            page.touchscreen.tap(*point(page, "#next", 15 * (-1) ** move, 8))
            expect(page.locator("#title")).to_contain_text(f"Move {move} of")
        expect(page.locator("#note")).to_contain_text("is thinking")
    finally:
        may_answer.set()
    expect(page.locator("#note")).to_contain_text("move 3")


MOODY = """
import pathlib, threading
from agents import AfterstatePolicy
mood, lock = pathlib.Path(__file__).with_name("mood"), threading.Lock()
def value(observations):
    with lock:
        if mood.read_text() == "fails the judge" and len(observations) > 200:
            raise KeyError
        if mood.read_text() == "hangs":
            mood.write_text("")
            threading.Event().wait(120)
    return observations[:, 0] * 0.0 + 0.5
policy = AfterstatePolicy(value)
"""


def test_a_judge_that_failed_and_a_rater_that_hung_answer_at_the_next_move(start, visit, games, tmp_path, monkeypatch):
    monkeypatch.setattr(reloading, "SECONDS_TO_HANG", 0.2)
    (tmp_path / "moody.py").write_text(MOODY)
    (mood := tmp_path / "mood").write_text("fails the judge")
    page = visit(start("replay", games, "--policy", f"{tmp_path}/moody.py:policy"))
    assert "moody.py:policy failed" in page.inner_text("#notice")
    mood.write_text("")
    press(page, "ArrowRight")
    assert page.inner_text("#legend").startswith("The chance")
    mood.write_text("hangs")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#note")).to_contain_text("is thinking")
    page.keyboard.press("ArrowRight")
    let_a_minute_pass(page)
    expect(page.locator("#note")).to_contain_text("to play move 4", timeout=60_000)
    assert page.inner_text("#notice") == ""


def test_the_judge_is_named_in_full(start, visit, games, tmp_path):
    judge = tmp_path / ("a-very-long-name-" * 6 + ".safetensors")
    judge.write_bytes(next(ROOT.glob("agents/**/champion-2.safetensors")).read_bytes())
    page = visit(start("replay", games, "--policy", judge), PHONE)
    press(page, "n")
    for selector in ("#legend", "#mistake"):
        expect(page.locator(selector)).to_contain_text(f"as {judge} sees it")
    assert page.evaluate("() => document.documentElement.scrollWidth") == 390


def test_the_board_is_there_while_the_judge_looks_for_the_worst_move(start, visit, games, monkeypatch):
    may_answer = threading.Event()
    page = visit(start("replay", games))
    monkeypatch.setattr(review, "judge_game", lambda *arguments: may_answer.wait(120) and judge_game(*arguments))
    try:
        page.evaluate("() => { location.hash = 'game=2&move=worst&seat=rose'; }")
        expect(page.locator("#text")).to_have_text("games.jsonl, game 2")
        expect(page.locator("#notice")).to_have_text("The judge is thinking.")
    finally:
        may_answer.set()
    expect(page.locator("#notice")).to_contain_text("rose's worst move")


def test_the_csv_numbers_the_games_as_the_replay_does(games):
    rows = csv.DictReader(games.with_suffix(".csv").read_text().splitlines())
    expected = [(str(number), str(len(record.actions))) for number, record in enumerate(read_records(games), 1)]
    assert [(row["game"], row["length"]) for row in rows] == expected


@pytest.mark.slow
def test_the_documented_commands_give_the_readmes_animation_with_numbered_frames(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "docs/images").mkdir(parents=True)
    commands = (ROOT / "docs/watching.md").read_text().split("README's animation")[1].split("```")[1].splitlines()[1:]
    scenes, paint = [], animation.paint
    monkeypatch.setattr(animation, "paint", lambda scene, size: scenes.append(scene) or paint(scene, size))
    for command in commands:
        main(shlex.split(command)[1:])
    assert scenes[-1].move_number == len(next(read_records("games.jsonl")).actions)
    with Image.open("docs/images/game.gif") as made, Image.open(ROOT / "docs/images/game.gif") as shipped:
        assert (made.n_frames, made.size) == (shipped.n_frames, shipped.size)
        for gif in (made, shipped):
            gif.seek(gif.n_frames - 1)
        assert np.abs(np.array(made.convert("RGB"), int) - np.array(shipped.convert("RGB"))).mean() < 3
