"""In a real browser: everything can be read, in low and in narrow windows."""

from itertools import pairwise

import pytest

from agents import evaluate
from agents.evaluation.reports import curves
from tests.agents.web.conftest import DESKTOP
from tests.agents.web.pages import press

WINDOWS = [(1366, 625), (1280, 585), (960, 950), (844, 390), (1280, 800), (1024, 640), (390, 664)]
# It is whole and uncovered if the points near its four corners are its own.
IS_WHOLE = """it => {
    const { left, right, top, bottom } = it.getBoundingClientRect();
    const corners = [left + 9, right - 9].flatMap((x) => [top + 3, bottom - 3].map((y) => [x, y]));
    return corners.every((corner) => it.contains(document.elementFromPoint(...corner)));
}"""


@pytest.fixture
def in_each_window():
    def windows(page):
        try:
            for width, height in WINDOWS:
                page.set_viewport_size({"width": width, "height": height})
                page.evaluate("() => new Promise(requestAnimationFrame)")
                yield width, height
        finally:
            page.set_viewport_size(DESKTOP["viewport"])

    return windows


def is_whole(page, selector):
    return page.locator(selector).evaluate(IS_WHOLE)


def test_the_table_shows_its_board_its_lists_and_the_focused_move(play, visit, in_each_window):
    gifts = {"prune": "7", "rose": "K", "blanc": "3", "gris": "2"}
    hands = {"prune": ["7", "K"], "rose": ["7"], "blanc": ["2"], "gris": ["3"]}
    pawns = {"prune": ["entrant", 30], "gris": [60]}
    page = visit(play(position={"to_move": "gris", "pawns": pawns, "hands": hands, "gifts": gifts}))
    press(page, "1")
    for window in in_each_window(page):
        page.evaluate("() => scrollTo(0, 0)")
        assert is_whole(page, "#board"), window
        assert min(page.locator(each).bounding_box()["height"] for each in ("#choices", "#log")) > 100, window
        for key in ["ArrowDown"] * 4 + ["ArrowUp"] * 5:
            page.keyboard.press(key)
            assert is_whole(page, ".choice:focus"), window


def test_a_replay_shows_its_board_its_verdict_and_its_marked_line(start, visit, in_each_window, tmp_path):
    evaluate("random", "greedy", games=2, record=tmp_path / "games.jsonl")
    page = visit(start("replay", tmp_path / "games.jsonl", "--policy", "greedy", "--policy", "champion-3"))
    for window in in_each_window(page):
        press(page, "Home", "w")
        page.evaluate("() => scrollTo(0, 0)")
        assert is_whole(page, "#board"), window
        if min(window) < 400 or window == (1024, 640):  # these scroll
            page.locator("#log").evaluate("log => log.scrollIntoView()")
        else:
            assert [is_whole(page, each) for each in ("#mistake", "#legend", "#worst")] == [True] * 3, window
        assert is_whole(page, "#log [aria-current]"), window


def test_a_short_curves_labels_do_not_overlap(monkeypatch):
    monkeypatch.setattr(curves, "_saved", lambda figure, file_format: figure)
    point = {"opponent": "greedy", "win_rate": 0.5, "low": 0.4, "high": 0.6}
    figure = curves.draw_run([point | {"learned_steps": steps, "seconds": steps / 2000} for steps in (0, 2000)])
    figure.draw_without_rendering()
    for axes in figure.axes:
        boxes = [label.get_window_extent() for label in axes.get_xticklabels()]
        assert all(left.x1 + 5 < right.x0 for left, right in pairwise(boxes))
