import http.client
import json
import threading
from contextlib import ExitStack
from typing import Any, NamedTuple

import pytest
from playwright.sync_api import sync_playwright

from agents.cli import main
from agents.web import server
from tests.agents.web.chromium import find_chromium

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

    def __init__(self, port):
        self.port, self.address = port, f"http://127.0.0.1:{port}/"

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


@pytest.fixture
def start(monkeypatch):
    """Runs a command in this process, with its server in a thread until the test ends."""
    sites = []

    def serve_in_thread(app, port, opens_browser):
        listener, running = stack.enter_context(server.listen(0)), server.server_for(app)
        sites.append(Site(listener.getsockname()[1]))
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, running, "should_exit", True)

    def start(*arguments):
        main([str(argument) for argument in arguments])
        return sites[-1]

    monkeypatch.setattr(server, "serve", serve_in_thread)
    with ExitStack() as stack:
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


@pytest.fixture
def visit(browser):
    """Opens a site's page. A script error, or a request to anywhere else, fails the test."""
    faults = []

    def visit(site, pace="0", **options):
        context = stack.enter_context(browser.new_context(**{"viewport": {"width": 1280, "height": 800}, **options}))
        context.add_init_script(f"localStorage.pace ??= '{pace}'")
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda note: "Content Security Policy" in note.text and faults.append(note.text))
        page.on("request", lambda request: request.url.startswith(site.address) or faults.append(request.url))
        page.goto(site.address)
        page.wait_for_selector("main[aria-busy=false]", timeout=180_000)  # a policy may have to compile
        return page

    with ExitStack() as stack:
        yield visit
    assert not faults
