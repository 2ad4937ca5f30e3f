"""The pages, in a real browser."""

import pytest
from playwright.sync_api import expect

from gnak_env import Record, read_records
from tests.support import DATA

OPENING = {
    "to_move": "prune",
    "pawns": {"prune": [10, 30], "blanc": [12], "gris": [50]},
    "hands": {"prune": ["5", "7", "K"], "blanc": ["2"]},
}


def settle(page):
    page.wait_for_function("() => document.querySelector('main').ariaBusy === 'false'", polling=5)


def click(page, selector):
    page.locator(selector).first.click(force=True)  # with the real mouse, but with no wait for a pulsing mark to rest
    settle(page)


def card(name):
    return f'.card:has(b:text-is("{name}"))'


def mark(spot):
    return f'.mark[data-mark="{spot}"]'


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def track_pawns(page, seat):
    spots = page.locator(f'[data-pawn="{seat}"]').evaluate_all("pawns => pawns.map(pawn => pawn.dataset.spot)")
    return sorted(int(spot) for spot in spots if spot.isdigit())


def lit(page, kind):
    return sorted(page.locator(f".mark.{kind}").evaluate_all("marks => marks.map(mark => mark.dataset.mark)"))


def click_through(page, state, choice, is_first):
    """Play a move by its card, its pawn and its landing square, as far as each is needed."""
    if is_first and choice["card"]:
        click(page, card(choice["card"]))
    if not choice["route"]:
        return click(page, f'.choice[value="{choice["action"]}"]')
    click(page, mark(choice["pawns"][0]))
    if sum((other["card"], other["pawns"]) == (choice["card"], choice["pawns"]) for other in state["choices"]) > 1:
        is_on_a_pawn = choice["route"][-1] in lit(page, "pawn")
        click(page, f'.choice[value="{choice["action"]}"]' if is_on_a_pawn else mark(choice["route"][-1]))
    if choice["eats_own"] and choice["kind"] != "share":
        click(page, "#sure")


def test_a_whole_game_is_played_by_clicking(play, visit, tmp_path):
    site = play("--seed", 27, "--rules", "track_length=48", "--against", "random")
    page, clicked, titles = visit(site), [], set()
    while (state := site.get("state").data)["waits_for"]:
        titles.add(page.inner_text("#title"))
        turn = []
        while not turn or (turn[0]["kind"] == "share" and state["choices"]):
            action = site.post("hint", turn=state["turn"], actions=[move["action"] for move in turn]).data["action"]
            choice = next(choice for choice in state["choices"] if choice["action"] == action)
            click_through(page, state, choice, is_first=not turn)
            turn.append(choice)
            if choice["kind"] == "share":
                state = site.post("draft", turn=state["turn"], actions=[move["action"] for move in turn]).data
        if turn[0]["kind"] == "share":
            click(page, "#confirm")
        clicked += turn
        assert len(clicked) < 200

    expect(page.locator("#title")).to_have_text("You win!")
    assert titles == {"You deal", "Give rose a card", "Your turn", "No card can be played"}
    assert any(move["kind"] == "switch" for move in clicked)
    assert any(move["kind"] == "share" and move["steps"] < 7 for move in clicked)
    with page.expect_download() as download:
        page.click("#download")
    (record,) = read_records(download.value.path())
    examples = record.examples()
    assert examples.actions[examples.seats == 0].tolist() == [move["action"] for move in clicked]

    page.click("#save")
    expect(page.locator("#notice")).to_have_text("Saved as game-1.jsonl.")
    assert list(read_records(tmp_path / "saved" / "game-1.jsonl")) == [record]
    click(page, "#restart")
    assert site.get("state").data["waits_for"] == "you"


def test_a_seven_can_be_taken_back_and_a_reload_keeps_the_game(play, visit):
    page = visit(play(position=OPENING))
    click(page, '[data-panel="prune"] [data-card="0"]')
    assert (lit(page, "pawn"), lit(page, "landing")) == (["10", "30"], ["15", "35"])
    for selector in (card("7"), mark(10), mark(13)):
        click(page, selector)
    expect(page.locator("#title")).to_contain_text("4 left")
    assert (track_pawns(page, "prune"), track_pawns(page, "blanc")) == ([13, 30], [])
    click(page, "#back")
    assert (track_pawns(page, "prune"), track_pawns(page, "blanc")) == ([10, 30], [12])
    for selector in (mark(10), mark(11), mark(36), "#confirm"):
        click(page, selector)
    page.reload()
    settle(page)
    assert (track_pawns(page, "prune"), track_pawns(page, "blanc")) == ([11, 36], [14])
    expect(page.locator("#log li")).to_have_count(3)


def test_the_keyboard_plays_and_asks_for_hints(play, visit):
    page = visit(play(position=OPENING))
    press(page, "2", "Enter", "Backspace", "Escape")
    expect(page.locator(".choice")).to_have_count(0)
    press(page, "1", "ArrowDown", "Enter")
    assert track_pawns(page, "prune") == [15, 30]
    press(page, "h")
    words = page.locator(".choice.hinted").text_content()
    expect(page.locator(".choice.hinted")).to_be_focused()
    press(page, "Enter")
    expect(page.locator("#log")).to_contain_text(words)


def test_a_phone_shows_board_and_cards_at_once_and_forgives_a_wide_tap(play, visit):
    page = visit(play(position=OPENING), viewport={"width": 360, "height": 640}, has_touch=True, is_mobile=True)
    assert page.evaluate("() => document.documentElement.scrollWidth") == 360
    expect(page.locator(card("K"))).to_be_in_viewport(ratio=1)
    page.tap(card("5"))
    box = page.locator(mark(30)).bounding_box()
    page.touchscreen.tap(box["x"] - 3, box["y"] + box["height"] / 2)
    settle(page)
    assert track_pawns(page, "prune") == [10, 35]


def test_a_bot_s_pawn_slides_after_a_pause(play, visit):
    page = visit(play(position=OPENING), pace="1")
    page.click(card("5"))
    page.locator(mark(30)).click(force=True)
    clicked_at = page.evaluate("() => performance.now()")
    page.wait_for_function("""() => document.querySelector('[data-spot="14"]')?.getAnimations().length""")
    assert page.evaluate("() => performance.now()") - clicked_at > 700


def test_a_stale_tab_catches_up_and_plays_nothing(play, visit):
    site = play(position=OPENING)
    first, second = visit(site), visit(site)
    for page, spot in ((first, 30), (second, 10)):
        click(page, card("5"))
        click(page, mark(spot))
        assert track_pawns(page, "prune") == [10, 35]


@pytest.fixture
def record():
    sample = next(read_records(DATA / "records-v1.jsonl"))
    return Record(sample.seed, sample.actions, sample.rules, {"rose": "<img src=x>"})


def test_a_replay_steps_scrubs_and_changes_view(start, visit, record, tmp_path):
    (tmp_path / "game.jsonl").write_text(record.to_json())
    page = visit(start("replay", tmp_path / "game.jsonl", "--policy", "greedy", "--policy", "random"))
    page.locator("#scrub").fill("99")
    press(page, "ArrowRight", "ArrowRight", "ArrowLeft")
    game = record.game_after(100)
    expect(page.locator("#title")).to_have_text(f"Move 100 of {len(record.actions)}")
    expect(page.locator("#log [aria-current]")).to_contain_text(record.game_after(99).describe(record.actions[99]))
    expect(page.locator(".rating")).to_have_count(len(game.legal_actions()))
    expect(page.locator(".rating.played")).to_contain_text(game.describe(record.actions[100]))

    hands = game.to_position()["hands"]
    assert page.locator("[data-card] text").count() == sum(map(len, hands.values()))
    page.select_option("#view", "rose")
    settle(page)
    assert page.locator("[data-card] text").all_text_contents() == hands["rose"]
    expect(page.locator('[data-panel="rose"]')).to_contain_text("<img src=x>")
    expect(page.locator("img")).to_have_count(0)

    page.click("#run")
    expect(page.locator("#title")).to_contain_text("Move 102", timeout=30_000)
    press(page, "End")
    expect(page.locator("#board")).to_contain_text("prune and rose win")
