"""What the browser tests do on a page, and positions that they share."""

OPENING = {
    "to_move": "prune",
    "pawns": {"prune": [10, 30], "blanc": [12], "gris": [50]},
    "hands": {"prune": ["5", "7", "K"], "blanc": ["2"]},
}
ALONE = {"to_move": "prune", "pawns": {"prune": [10]}, "hands": {"prune": ["2", "3", "5"]}}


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


def let_a_minute_pass(page):
    page.evaluate("() => { const now = Date.now; Date.now = () => now() + 60000; }")


def track_pawns(page, seat):
    spots = page.locator(f'[data-pawn="{seat}"]').evaluate_all("pawns => pawns.map(pawn => pawn.dataset.spot)")
    return sorted(int(spot) for spot in spots if spot.isdigit())


def is_above_the_dock(page, selector):
    """Playwright's own check of the viewport does not know that the dock covers the bottom of it."""
    box = page.locator(selector).first.bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= page.locator("#dock").bounding_box()["y"]
