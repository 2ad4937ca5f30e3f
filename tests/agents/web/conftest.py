import http.client
import json
import threading
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import pytest
from playwright.sync_api import sync_playwright

from agents.cli import main
from agents.web import server
from tests.agents.web.chromium import find_chromium

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 664}, "has_touch": True, "is_mobile": True}  # less a browser's bars
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


class Answer(NamedTuple):
    status: int
    text: str
    headers: Any

    @property
    def data(self):
        return json.loads(self.text)


class Site:
    """A running `gnak play` or `gnak replay`."""

    def __init__(self, port, stop=None):
        self.port, self.address, self.stop = port, f"http://127.0.0.1:{port}/", stop

    def request(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, path, body, {"Content-Type": "application/json", **(headers or {})})
            response = connection.getresponse()
            return Answer(response.status, response.read().decode(), response.headers)
        finally:
            connection.close()

    def get(self, name):
        return self.request("GET", f"/api/{name}")

    def post(self, name, **arguments):
        return self.request("POST", f"/api/{name}", json.dumps(arguments))


@contextmanager
def commands():
    """Gives a function that runs a command in this process, with its server in a thread until the `with` ends."""

    def serve_in_thread(app, port, opens_browser):
        listener, running = stack.enter_context(server.listen(port)), server.server_for(app)
        thread = threading.Thread(target=running.run, args=([listener],))

        def stop():
            running.should_exit = True
            thread.join()

        sites.append(Site(listener.getsockname()[1], stop))
        thread.start()
        stack.callback(stop)

    def start(command, *arguments):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(server, "serve", serve_in_thread)
            main([command, "--port", "0", *map(str, arguments)])
        return sites[-1]

    sites = []
    with ExitStack() as stack:
        yield start


@pytest.fixture
def start():
    with commands() as start:
        yield start


@pytest.fixture
def play(start, tmp_path):
    """Starts `gnak play` among greedy policies, from a position if one is given."""

    def play(*arguments, position=None):
        if position:
            (tmp_path / "position.json").write_text(json.dumps(position))
            arguments = (*arguments, "--position", tmp_path / "position.json")
        bots = ("--partner", "greedy", "--against", "greedy", "--hints", "greedy")
        return start("play", *bots, "--out", tmp_path / "saved", *arguments)

    return play


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = find_chromium(playwright)
        assert path, "these tests need Chromium: `make test` installs it, or set GNAK_CHROMIUM to its path"
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="module")
def tabs():
    """By device and name. The tests of a module share them, since a new one is dear."""
    return {}


@pytest.fixture
def visit(browser, tabs):
    """Opens a site's page. A script error, or a request to anywhere else, fails the test."""

    def new_tab(device):
        page = browser.new_context(**device, reduced_motion="reduce").new_page()  # drawing a pulse is dear
        page.add_init_script("if (location.port) localStorage.pace ??= '0'")
        page.faults, page.addresses = [], ()
        page.on("pageerror", lambda error: page.faults.append(error))
        page.on("console", lambda note: "Content Security Policy" in note.text and page.faults.append(note.text))
        page.on("request", lambda asked: asked.url.startswith(page.addresses) or page.faults.append(asked.url))
        return page

    def visit(site, device=DESKTOP, place="", tab="first"):
        key = repr(device), tab
        page = used[key] = tabs[key] = tabs.get(key) or new_tab(device)
        page.addresses += (site.address,)
        page.goto(site.address + place)
        page.wait_for_selector("main[aria-busy=false]", state="attached", timeout=180_000)  # a policy may compile
        return page

    used = {}
    yield visit
    faults = []
    for page in used.values():
        page.evaluate("() => sessionStorage.clear()")
        page.goto("about:blank")
        faults, page.faults = faults + page.faults, []
    assert not faults
