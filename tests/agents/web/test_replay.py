"""In a real browser: a replay explains the game."""

import csv
import json
import re
import shlex

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from agents import evaluate
from agents.cli import main
from agents.web import animation
from gnak_env import read_records
from tests.agents.web.test_browser import click, press, settle
from tests.support import DATA, ROOT


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    evaluate("greedy", "heuristic", games=4, record=folder / "games.jsonl", csv=folder / "games.csv")
    return folder / "games.jsonl"


def shown_move(page):
    return int(page.inner_text("#title").split()[1])


def test_the_graph_marks_the_mistakes_that_analyse_finds(start, visit, games, capsys):
    main(["analyse", str(games), "--json"])
    analysis = json.loads(capsys.readouterr().out)
    worst, judged = analysis["players"][-1]["worst"][0], f"as {analysis['judge']} sees it"
    page = visit(start("replay", games, "--game", worst["game"], "--move", worst["move"]))  # each with its default
    expect(page.locator("#legend")).to_contain_text(judged)
    expect(page.locator("#mistake p")).to_have_text(
        [
            f"{worst['seat']} gave up {worst['loss']:.1%}, {judged}",
            f"Played: {worst['played']}",
            f"Best: {worst['best']}",
        ]
    )
    marked = [int(move) for move in page.locator(".mistake").evaluate_all("all => all.map(mark => mark.dataset.move)")]
    press(page, "Home", "n", "n", "n", "p")
    assert shown_move(page) == marked[1]
    click(page, f'.mistake[data-move="{worst["move"]}"]')
    assert shown_move(page) == worst["move"]
    assert page.locator("#graph").bounding_box()["y"] >= page.locator("#board").bounding_box()["height"]


def test_the_list_covers_the_game_and_marks_the_move_that_the_board_shows(start, visit, games):
    page, record = visit(start("replay", games)), next(read_records(games))
    expect(page.locator("#log li")).to_have_count(len(record.actions))
    number = next(
        count
        for count in range(200, 300)
        if record.game_after(count - 1).preview(record.actions[count - 1]).kind == "move"
    )
    move = record.game_after(number - 1).preview(record.actions[number - 1])
    page.locator("#log button").nth(number - 1).click()
    settle(page)
    expect(page.locator("#log [aria-current]")).to_have_text(f"{number}{move.seat}{move}")
    expect(page.locator("#board .caption").first).to_contain_text(f"to {move.target}")


def test_a_seats_view_is_told_nothing_of_the_other_hands(start, visit, games):
    site, record = start("replay", games, "--seat", "rose", "--move", 40), next(read_records(games))
    page = visit(site)
    expect(page.locator("#log li")).to_have_count(40)
    assert page.locator(".mistake").count() == page.locator(".mistake.rose").count() > 0
    assert not re.search(r"\b[AKQJ]\b|pawn|give ", page.text_content("#graph"))
    for move in range(1, len(record.actions)):
        assert site.post("mistake", move=move, seat="rose").data.get("seat", "rose") == "rose"
    assert not [
        entry
        for entry in site.post("frame", move=40, seat="rose").data["log"]
        if "give the" in entry["words"] and entry["seat"] != "rose"
    ]


def test_the_picker_lists_a_large_file_by_pages_and_the_address_holds_the_place(start, visit, games, tmp_path):
    (tmp_path / "many.jsonl").write_text(games.read_text() * 2500)
    page, last = visit(start("replay", tmp_path / "many.jsonl")), list(read_records(games))[3]
    page.click("#pick")
    expect(page.locator(".game")).to_have_count(25)
    expect(page.locator(".game").nth(3)).to_contain_text(f"4heuristic against greedy{last.result} and")
    expect(page.locator("#count")).to_have_text("of 10,000")
    page.fill("#number", "10000")
    page.keyboard.press("Enter")
    expect(page.locator("#title")).to_have_text(f"Move 0 of {len(last.actions)}")
    press(page, "ArrowRight", "ArrowRight")
    expect(page).to_have_url(re.compile("#game=10000&move=2$"))
    page.reload()
    expect(page.locator("#text")).to_contain_text("game 10000")
    assert shown_move(page) == 2


def test_the_csv_numbers_the_games_as_the_replay_does(games):
    rows = csv.DictReader(games.with_suffix(".csv").read_text().splitlines())
    expected = [(str(number), str(len(record.actions))) for number, record in enumerate(read_records(games), 1)]
    assert [(row["game"], row["length"]) for row in rows] == expected


def test_the_keys_work_whatever_has_the_focus(start, visit, games):
    page = visit(start("replay", games))
    page.focus("#view")
    press(page, "ArrowRight")
    assert (shown_move(page), page.input_value("#view")) == (1, "")
    page.focus("#last")
    page.keyboard.press(" ")
    expect(page.locator("#run")).to_have_text("Pause")
    assert shown_move(page) < 50


def test_a_tab_from_an_earlier_replay_starts_afresh(start, visit, games):
    first, second = start("replay", games, "--game", 2), start("replay", DATA / "records-v1.jsonl", "--seat", "gris")
    page = visit(first)
    press(page, "End")

    def as_if_restarted(route):
        answer = second.request(
            route.request.method, route.request.url.partition(str(first.port))[2], route.request.post_data
        )
        route.fulfill(status=answer.status, body=answer.text)

    page.route("**/api/*", as_if_restarted)
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#text")).to_contain_text("records-v1.jsonl, game 1")
    settle(page)
    assert (shown_move(page), page.input_value("#view")) == (0, "gris")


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
