"""Draws images/play.png: `gnak play` in the middle of a 7. It needs what `make test` installs."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.agents.web.chromium import find_chromium

PICTURE = Path(__file__).with_name("images") / "play.png"
POSITION = {
    "to_move": "gris",
    "dealer": "rose",
    "pawns": {
        "prune": ["home4", 64, 17, "entrant"],
        "blanc": [21, 66],
        "rose": ["home2", 40],
        "gris": [57],
    },
    "hands": {
        "prune": ["A", "-4", "7", "9"],
        "blanc": ["2", "3", "8", "Q"],
        "rose": ["5", "6", "10", "J"],
        "gris": ["K", "K", "K", "K"],
    },
}
CLICKS = ('.card:has(b:text-is("7"))', '[data-mark="17"]', '[data-mark="21"]', '[data-mark="64"]')


def photograph(address: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(playwright))
        page = browser.new_page(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
        page.goto(address)
        for selector in CLICKS:
            page.wait_for_selector("main[aria-busy=false]", timeout=300_000)  # the bots may have to compile
            page.click(selector, force=True)
        page.mouse.move(0, 0)
        page.locator("#kept").evaluate("line => line.remove()")  # it names the temporary folder
        page.screenshot(path=PICTURE)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        (position := Path(folder, "position.json")).write_text(json.dumps(POSITION))
        options = ["--position", str(position), "--out", folder, "--seed", "0", "--port", "0", "--no-browser"]
        command = [sys.executable, "-c", "from agents.cli import main; main()", "play", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                photograph(re.findall(r"http://\S+", next(iter(server.stdout or ())))[0])
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
