"""In a real browser: the table plays only what was meant, and teaches the game."""

import json
import re

from playwright.sync_api import expect

from agents.cli import main
from gnak_env import CARDS, read_records
from tests.agents.web.conftest import PHONE

OPENING = {
    "to_move": "prune",
    "pawns": {"prune": [10, 30], "blanc": [12], "gris": [50]},
    "hands": {"prune": ["5", "7", "K"], "blanc": ["2"]},
}
ALONE = {"to_move": "prune", "pawns": {"prune": [10]}, "hands": {"prune": ["2", "3", "5"]}}
CROWDED = {"to_move": "prune", "pawns": {"prune": [8, 40, 44], "blanc": [22]}, "hands": {"prune": [*"AA335"]}}
STUCK = {"prune": [17, 30, "home3"], "blanc": ["entrant"], "rose": [50]}


def settle(page):
    page.wait_for_function("() => document.querySelector('main').ariaBusy === 'false'", polling=5)


def click(page, selector):
    page.locator(selector).first.click(force=True)  # with the real mouse, but with no wait for a pulsing mark to rest
    settle(page)


def point(page, selector, right=0, down=0):
    """So many pixels from the centre."""
    box = page.locator(selector).first.bounding_box()
    return box["x"] + box["width"] / 2 + right, box["y"] + box["height"] / 2 + down


def tap(page, selector, right=4, down=-3):
    """Off centre, as a finger is. Returns where."""
    page.touchscreen.tap(*(where := point(page, selector, right, down)))
    settle(page)
    return where


def pawn(spot):
    return f'[data-spot="{spot}"]'


def square(number):
    return f'#board svg > text:text-is("{number}")'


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


def test_a_bot_s_pawn_slides_after_a_pause(play, visit):
    page = visit(play(position=OPENING))
    page.select_option("#pace", "1")
    page.click(card("5"))
    page.locator(mark(30)).click(force=True)
    clicked_at = page.evaluate("() => performance.now()")
    page.wait_for_function("""() => document.querySelector('[data-spot="14"]')?.getAnimations().length""")
    assert page.evaluate("() => performance.now()") - clicked_at > 700
    page.select_option("#pace", "0")


def test_a_tap_shows_the_move_of_what_is_under_it_and_only_the_button_plays(play, visit):
    site = play(position=CROWDED)
    page, turn = visit(site, PHONE), site.get("state").data["turn"]
    tap(page, card("A"), 20, 15)
    tap(page, pawn(8), -9, 0)
    assert (lit(page, "held"), page.is_visible("#confirm")) == (["8"], False)
    tap(page, mark(22))
    expect(page.locator("#text")).to_contain_text("forward by 14 to 22")
    tap(page, card("3"), -20, 15)
    for beside in ((square(12), 0, -3), (square(48), 4, 0), ('[data-panel="prune"] [data-card="2"]', 0, -18)):
        tap(page, pawn(44), -9, 0)
        expect(page.locator("#text")).to_contain_text("the pawn on 44 forward by 3")
        tap(page, *beside)
        assert (lit(page, "held"), page.is_visible("#confirm")) == (["44"], False)
    tap(page, ".choice", 60, -5)
    expect(page.locator("#text")).to_contain_text("the pawn on 44 forward by 3")
    assert site.get("state").data["turn"] == turn
    tap(page, "#confirm", 30, 10)
    assert track_pawns(page, "prune") == [8, 40, 47]


def test_a_mouse_plays_the_move_that_it_shows_and_nothing_from_an_unlit_square(play, visit):
    page = visit(play(position=CROWDED), PHONE)
    click(page, card("3"))
    page.mouse.click(*point(page, square(12), 0, -2))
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

    for selector in (card("A"), pawn(20), pawn(21)):
        tap(page, selector, 0, 5)
    assert lit(page, "held") == ["21"]
    tap(page, pawn(20), 0, -5)
    assert_clear_of(*tap(page, '.choice:has-text("eating prune")', 120, -5))
    tap(page, "#cancel")
    tap(page, card("7"))
    page.locator(whole := '.choice:has-text("on 21 forward by 7")').evaluate(
        "it => it.scrollIntoView({block: 'center'})"
    )
    assert_clear_of(*tap(page, whole, 120, 5))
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


def test_a_newcomer_on_a_phone_is_told_the_team_the_cards_the_words_and_why_not(play, visit):
    hands = {"prune": ["3", "7", "J"], "rose": ["7"], "blanc": ["2"], "gris": ["3"]}
    gifts = {"prune": "7", "rose": "J", "blanc": "3", "gris": "2"}
    position = {"to_move": "prune", "pawns": STUCK, "hands": hands, "gifts": gifts, "played": {"gris": ["10"]}}
    page = visit(play(position=position), PHONE)
    expect(page.locator("#who")).to_have_text("You are prune (purple). Your partner is rose.")
    expect(page.locator("#gifts")).to_have_text("You gave rose the 7. Rose gave you the J.")
    for selector in ("#who", "#board", card("J"), "#help"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("() => document.documentElement.scrollWidth") == 390
    scale = "Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b)"
    pixels = f"text => parseFloat(getComputedStyle(text).fontSize) * {scale}"
    sizes = page.locator("#board text:visible").evaluate_all(f"all => all.map({pixels})")
    assert (len(sizes) > 100, min(sizes) >= 10) == (True, True)

    tap(page, "#help")
    assert set(CARDS) <= set(re.findall(r"-?\w+", page.inner_text("#guide div:has(> h3:text('The cards'))")))
    assert {"Entrant", "Share"} <= set(page.locator("#guide dt").all_text_contents())
    tap(page, "#guide button")
    for selector, told in (
        (pawn(30), "Pick a card first."),
        (card("J"), "The opponents have only entrants on the track, and a J cannot take those."),
        (card("3"), None),
        (pawn(17), "The pawn on 17 cannot pass or land on the entrant on 18. An entrant is a pawn on a star"),
        (pawn("prune-home3"), "The pawn on home3 cannot go that far in the lane."),
        (pawn("prune-store1"), "takes an A or a K"),
        (pawn(50), "not one that you move"),
    ):
        tap(page, selector, -3, 3)
        assert told in page.inner_text("#notice") if told else not page.inner_text("#notice")
    tap(page, card("7"))
    expect(page.locator("#text")).to_contain_text("The steps that one pawn takes are its share")
    expect(page.locator("#log li")).to_have_count(0)


def test_a_forced_discard_says_why_for_each_card(play, visit):
    position = {"to_move": "prune", "pawns": {"prune": [17], "blanc": ["entrant"]}, "hands": {"prune": [*"J59"]}}
    page = visit(play(position=position), PHONE)
    expect(page.locator("#why p")).to_contain_text(["5, 9: The pawn on 17 cannot pass", "J: The opponents have only"])
    expect(page.locator("#terms")).to_contain_text("An entrant is")
    tap(page, ".choice", -90, 8)
    expect(page.locator("#log")).to_contain_text("discard the whole hand (5, 9, J)")


def test_one_tap_opens_a_finished_game_at_the_players_worst_move(play, visit, tmp_path, capsys):
    site = play("--seat", "gris", "--seed", 5, "--rules", "max_rounds=1")
    state = site.get("state").data
    assert site.request("POST", "/replay/api/frame", '{"move": 0, "seat": null}').status == 404
    while state["waits_for"]:
        mine = {"actions": [state["choices"][-1]["action"]]} if state["choices"] else {}
        state = site.post("move" if mine else "advance", turn=state["turn"], **mine).data
    capsys.readouterr()
    main(["analyse", str(tmp_path / "saved/game-1.jsonl"), "--json"])
    (worst, *_) = next(each for each in json.loads(capsys.readouterr().out)["players"] if each["name"] == "human")[
        "worst"
    ]
    page = visit(site, PHONE)
    page.touchscreen.tap(*point(page, "#review", 50, 9))
    expect(page.locator("#title")).to_contain_text(f"Move {worst['move']} of", timeout=120_000)
    expect(page.locator("#notice")).to_contain_text(f"gris's worst move. It gave up {worst['loss']:.1%}")
    expect(page.locator("#notice")).to_be_in_viewport()
    expect(page).to_have_url(re.compile(f"move={worst['move']}&seat=gris$"))
