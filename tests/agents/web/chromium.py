"""Finds Chromium for the browser tests. Run as a script, as `make test` does, it installs one if there is none."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import Playwright, sync_playwright

NAMES = ("chromium", "google-chrome", "google-chrome-stable", "chromium-browser")


def find_chromium(playwright: Playwright) -> str | None:
    """The one that GNAK_CHROMIUM names, or one on PATH, or Playwright's own."""
    if chosen := os.environ.get("GNAK_CHROMIUM"):
        return chosen
    return next(filter(None, map(shutil.which, (*NAMES, playwright.chromium.executable_path))), None)


def install_chromium() -> None:
    release = Path("/etc/os-release")
    is_debian = release.exists() and "ID=debian" in release.read_text().splitlines()
    if is_debian and os.geteuid() == 0:
        environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        subprocess.run(
            ["apt-get", "install", "-qqy", "--no-install-recommends", "chromium"], check=True, env=environment
        )
    else:
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)


if __name__ == "__main__":
    with sync_playwright() as playwright:
        is_missing = find_chromium(playwright) is None
    if is_missing:
        install_chromium()
