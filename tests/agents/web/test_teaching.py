"""In a real browser: someone who has never seen the game can learn it at the table."""

import json
import re

from playwright.sync_api import expect

from agents.cli import main
from gnak_env import CARDS
from tests.agents.web.conftest import PHONE
from tests.agents.web.pages import card, is_above_the_dock, pawn, point, press, tap

STUCK = {"prune": [17, 30, "home3"], "blanc": ["entrant"], "rose": [50]}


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
        assert is_above_the_dock(page, "#notice" if told else "#text") or selector == card("J")  # which has 3 reasons
    tap(page, card("7"))
    expect(page.locator("#text")).to_contain_text("The steps that one pawn takes are its share")
    assert is_above_the_dock(page, "#text")
    expect(page.locator("#log li")).to_have_count(0)


def test_a_forced_discard_says_why_for_each_card(play, visit):
    position = {"to_move": "prune", "pawns": {"prune": [17], "blanc": ["entrant"]}, "hands": {"prune": [*"J59"]}}
    page = visit(play(position=position), PHONE)
    expect(page.locator("#why p")).to_contain_text(["5, 9: The pawn on 17 cannot pass", "J: The opponents have only"])
    expect(page.locator("#terms")).to_contain_text("An entrant is")
    assert is_above_the_dock(page, "#why b")
    expect(page.locator("#confirm")).to_be_focused()
    page.focus("#help")
    press(page, "Enter", "PageDown")
    page.wait_for_function("() => document.querySelector('.scrolls').scrollTop > 100")
    press(page, "Escape")
    tap(page, "#confirm", -60, 8)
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
