"""In a real browser: the table plays only the move that was meant."""

import pytest
from playwright.sync_api import expect

from gnak_env import Game, read_records
from tests.agents.web.conftest import PHONE
from tests.agents.web.pages import (
    ALONE,
    OPENING,
    card,
    click,
    is_above_the_dock,
    mark,
    pawn,
    point,
    press,
    settle,
    square,
    tap,
    track_pawns,
)

CROWDED = {"to_move": "prune", "pawns": {"prune": [8, 40, 44], "blanc": [22]}, "hands": {"prune": [*"AA335"]}}


def lit(page, kind):
    return sorted(page.locator(f".mark.{kind}").evaluate_all("marks => marks.map(mark => mark.dataset.mark)"))


def click_through(page, state, choice, is_first):
    """Play a move by its card, its pawn and its landing square, as far as each is needed."""
    if is_first and choice["card"]:
        click(page, card(choice["card"]))
    if not choice["route"]:
        return click(page, f'.choice[value="{choice["action"]}"]' if choice["kind"] == "deal" else "#confirm")
    click(page, mark(choice["pawns"][0]))
    rivals = sum((other["card"], other["pawns"]) == (choice["card"], choice["pawns"]) for other in state["choices"])
    if rivals > 1 or choice["kind"] == "switch":
        is_on_a_pawn = choice["route"][-1] in lit(page, "pawn")
        click(page, f'.choice[value="{choice["action"]}"]' if is_on_a_pawn else mark(choice["route"][-1]))
    if choice["eats_own"] and choice["kind"] != "share":
        click(page, "#sure")


@pytest.mark.parametrize(("pawns", "seed"), [(2, 336), pytest.param(4, 27, marks=pytest.mark.slow)])
def test_a_whole_game_is_played_by_clicking(play, visit, tmp_path, pawns, seed):
    site = play("--seed", seed, "--rules", f"track_length=48,pawns={pawns}", "--against", "random")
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

    page.click("#review")
    expect(page.locator("#notice")).to_contain_text("No move can be called the worst", timeout=120_000)
    expect(page.locator("#title")).to_have_text(f"Move {len(record.actions)} of {len(record.actions)}")
    page.click("#table-link")
    expect(page.locator("#title")).to_have_text("You win!")
    click(page, "#restart")
    assert site.get("state").data["waits_for"] == "you"
    assert list(read_records(tmp_path / "saved" / "game-1.jsonl")) == [record]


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
    press(page, "ArrowRight")
    expect(page.locator(card("5"))).to_have_css("outline-style", "solid")
    press(page, "2", "Enter", "Backspace", "Escape")
    expect(page.locator(".choice")).to_have_count(0)
    press(page, "1", "ArrowDown", "Enter")
    assert track_pawns(page, "prune") == [15, 30]
    press(page, "h")
    words = page.locator(".choice.hinted").text_content()
    expect(page.locator(".choice.hinted")).to_be_focused()
    press(page, "Enter")
    expect(page.locator("#log")).to_contain_text(words)


def test_a_j_takes_two_clicks_even_with_one_target(play, visit):
    for own, first in (([13, 34], 13), ([13], 60)):
        pawns = {"prune": own, "blanc": ["entrant"], "gris": [60]}
        page = visit(play(position=ALONE | {"pawns": pawns, "hands": {"prune": ["J", "2"]}}))
        for selector in (card("J"), pawn(first)):
            click(page, selector)
        assert track_pawns(page, "gris") == [60]
        for spot in (60,) if first == 13 else (13, 60):
            click(page, pawn(spot))
        assert track_pawns(page, "gris") == [13]


def test_a_bot_s_pawn_slides_after_a_pause(play, visit):
    page = visit(play(position=OPENING))
    page.emulate_media(reduced_motion="no-preference")
    page.select_option("#pace", "1")
    page.click(card("5"))
    page.locator(mark(30)).click(force=True)
    clicked_at = page.evaluate("() => performance.now()")
    page.wait_for_function("""() => document.querySelector('[data-spot="14"]')?.getAnimations().length""")
    assert page.evaluate("() => performance.now()") - clicked_at > 700
    page.select_option("#pace", "0")
    page.emulate_media(reduced_motion="reduce")


def test_a_tap_shows_the_move_of_what_is_under_it_and_only_the_button_plays(play, visit):
    site = play(position=CROWDED)
    page, turn = visit(site, PHONE), site.get("state").data["turn"]
    tap(page, card("A"), 20, 15)
    tap(page, pawn(8), -9, 0)
    assert (lit(page, "held"), page.is_visible("#confirm")) == (["8"], False)
    tap(page, mark(22))
    expect(page.locator("#text")).to_contain_text("forward by 14 to 22")
    assert is_above_the_dock(page, "#text")
    tap(page, card("3"), -20, 15)
    for beside in ((square(12), 0, -3), (square(48), 4, 0), ('[data-panel="prune"] [data-card="2"]', 0, -18)):
        tap(page, pawn(44), -9, 0)
        expect(page.locator("#text")).to_contain_text("the pawn on 44 forward by 3")
        tap(page, *beside)
        assert (lit(page, "held"), page.is_visible("#confirm")) == (["44"], False)
    page.locator(".choice").evaluate("it => it.scrollIntoView({block: 'center'})")
    tap(page, ".choice", 60, -5)
    expect(page.locator("#text")).to_contain_text("the pawn on 44 forward by 3")
    assert site.get("state").data["turn"] == turn
    tap(page, "#confirm", 30, 10)
    assert track_pawns(page, "prune") == [8, 40, 47]


def test_a_gift_and_a_deal_wait_for_the_button_too_so_no_tap_beside_a_card_plays(play, visit):
    site = play("--seed", 1, "--seat", Game(1).to_move)
    page = visit(site, PHONE)
    tap(page, '.choice:has-text("4 cards")', 50, 8)
    assert (site.get("state").data["log"], is_above_the_dock(page, ".choice")) == ([], True)
    tap(page, '.choice:has-text("5 cards")', -50, 8)
    tap(page, "#confirm", 30, -10)
    turn, given = site.get("state").data["turn"], page.locator(".card b").last.inner_text()
    tap(page, ".card", 10, 10)
    for down in (38, 48, 68):
        tap(page, ".card >> nth=2", 10, down)
    assert site.get("state").data["turn"] == turn
    tap(page, ".card >> nth=4", -10, 10)
    expect(page.locator("#confirm")).to_contain_text(f"give the {given} to")
    tap(page, "#confirm", -30, 10)
    expect(page.locator("#gifts")).to_contain_text(f"the {given}.")


@pytest.mark.parametrize(("width", "height"), [(375, 553), (800, 360), (1180, 740)])
def test_on_other_touch_screens_the_board_is_whole_and_the_button_is_clear_of_the_cards(play, visit, width, height):
    page = visit(play(position=CROWDED), PHONE)
    page.set_viewport_size({"width": width, "height": height})
    try:
        tap(page, card("3"))
        tap(page, pawn(44), -3, 2)
        for selector in ("#board", "#confirm"):
            expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
        hand = page.locator("#hand").bounding_box()
        assert page.locator("#confirm").bounding_box()["y"] - hand["y"] - hand["height"] > 30
    finally:
        page.set_viewport_size(PHONE["viewport"])


def test_a_mouse_plays_the_move_that_it_shows_and_nothing_from_an_unlit_square_or_a_slip(play, visit):
    page = visit(play(position=CROWDED), PHONE)
    click(page, card("3"))
    page.mouse.click(*point(page, square(12), 0, -2))
    settle(page)
    page.mouse.move(*point(page, pawn(44), 2))
    page.mouse.down()
    page.mouse.move(*point(page, mark(11), 2))
    page.mouse.up()
    settle(page)
    page.mouse.move(*(edge := point(page, pawn(44), -9)))
    assert (track_pawns(page, "prune"), page.get_attribute(".path-end", "data-mark")) == ([8, 40, 44], "47")
    page.mouse.click(*edge)
    settle(page)
    assert track_pawns(page, "prune") == [8, 40, 47]


def test_the_button_that_eats_ones_own_pawn_is_never_under_the_finger_nor_focused(play, visit):
    position = ALONE | {"pawns": {"prune": [20, 21], "rose": [23]}, "hands": {"prune": ["A", "7"]}}
    page = visit(play(position=position), PHONE)

    def assert_clear_of(x, y):
        box = page.locator("#sure").bounding_box()
        assert not (0 <= x - box["x"] <= box["width"] and 0 <= y - box["y"] <= box["height"])
        expect(page.locator("#sure")).to_be_in_viewport(ratio=1)
        expect(page.locator("#sure")).not_to_be_focused()
        expect(page.locator("#text")).to_contain_text("eats a pawn of your own team")

    def tap_just_above_the_dock(selector):
        page.locator(selector).evaluate("it => scrollBy(0, it.getBoundingClientRect().bottom - dock.offsetTop)")
        return tap(page, selector, 120, 12)

    for selector in (card("A"), pawn(20), pawn(21)):
        tap(page, selector, 0, 5)
    assert lit(page, "held") == ["21"]
    tap(page, pawn(20), 0, -5)
    assert_clear_of(*tap_just_above_the_dock('.choice:has-text("eating prune")'))
    tap(page, "#cancel")
    tap(page, card("7"))
    assert_clear_of(*tap_just_above_the_dock(whole := '.choice:has-text("on 21 forward by 7")'))
    tap(page, "#back")
    page.focus(whole)
    press(page, "Enter")
    assert_clear_of(0, 0)
    press(page, "Enter")  # takes the share back
    assert track_pawns(page, "rose") == [23]
    page.focus(whole)
    press(page, "Enter")
    tap(page, "#sure")
    expect(page.locator("#log")).to_contain_text("eating rose's pawn on 23")


def test_a_held_key_or_a_double_click_plays_one_move(play, visit):
    page = visit(play(position=ALONE | {"pawns": {"prune": [20, 38]}, "hands": {"prune": ["2", "7", "K"]}}))
    press(page, "1")
    for _ in range(6):
        page.keyboard.down("Enter")
        settle(page)
    page.keyboard.up("Enter")
    assert track_pawns(page, "prune") == [20, 40]
    click(page, card("7"))
    page.locator(".choice").first.hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        settle(page)
    assert track_pawns(page, "prune") == [20, 41]
