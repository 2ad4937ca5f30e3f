"""The web application: a page, its files, and calls that take and give JSON. docs/watching.md lists its guards."""

import asyncio
import inspect
import mimetypes
import os
import re
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from http import HTTPStatus
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from agents.web.live import LiveGame
from agents.web.refusal import Refusal
from agents.web.review import Review
from agents.web.thinking import progress
from gnak_env import PolicyError
from gnak_env.checks import check_keys
from gnak_env.formats.files import parse_json

MAX_BODY_BYTES = 4096

_STATIC = Path(__file__).with_name("static")
_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, since a tunnel may change it
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

# Windows takes these from its registry, where they are often wrong, and a browser then refuses the scripts.
for _type, _suffix in (
    ("text/javascript", ".js"),
    ("text/css", ".css"),
    ("text/html", ".html"),
    ("image/svg+xml", ".svg"),
):
    mimetypes.add_type(_type, _suffix)


def play_app(game: LiveGame) -> Starlette:
    """The table, and under /replay/ the games that have ended at it."""
    table = _routes(
        "play.html",
        game.lock,
        gets=[game.state, game.about, game.record],
        posts=[game.draft, game.move, game.advance, game.hint, game.restart, game.save],
    )
    return _app([*table, Mount("/replay", routes=_replay_routes(Review(game.finished, [game.first_adviser])))])


def replay_app(review: Review) -> Starlette:
    return _app(_replay_routes(review))


def _replay_routes(review: Review) -> list[BaseRoute]:
    return _routes(
        "replay.html",
        threading.Lock(),
        gets=[review.summary],
        posts=[
            review.open,
            review.games,
            review.frame,
            review.ratings,
            review.graph,
            review.next_mistake,
            review.worst_move,
        ],
    )


def _routes(
    page: str, lock: threading.Lock, gets: list[Callable[[], Any]], posts: list[Callable[..., Any]]
) -> list[BaseRoute]:
    """Each call is served at /api/ and its name. The body of a POST holds its arguments."""
    return [
        Route("/", lambda request: FileResponse(_STATIC / page)),
        Mount("/static", StaticFiles(directory=_STATIC)),
        Route("/api/progress", lambda request: JSONResponse(progress())),
        *(Route(f"/api/{call.__name__}", _endpoint(call, lock), methods=["GET"]) for call in gets),
        *(Route(f"/api/{call.__name__}", _endpoint(call, lock), methods=["POST"]) for call in posts),
    ]


def _app(routes: list[BaseRoute]) -> Starlette:
    return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=_guard)])


async def _guard(request: Request, call_next: RequestResponseEndpoint) -> Response:
    """Other sites can make a browser send requests here, under their own origin or their own host name."""
    host = request.headers.get("host", "").lower()
    if not _LOCAL_HOST.fullmatch(host):
        response = _error(HTTPStatus.FORBIDDEN, "the table answers only to 127.0.0.1 and localhost")
    elif request.headers.get("origin", f"http://{host}") != f"http://{host}":
        response = _error(HTTPStatus.FORBIDDEN, "the table answers only to its own page")
    else:
        response = await call_next(request)
    response.headers.update(_HEADERS)
    return response


def _endpoint(call: Callable[..., Any], lock: threading.Lock) -> Callable[[Request], Awaitable[Response]]:
    parameters = inspect.signature(call).parameters

    def call_alone(arguments: dict[str, Any]) -> Any:
        with lock:
            return call(**arguments)

    async def endpoint(request: Request) -> Response:
        try:
            arguments = await _read_arguments(request, parameters) if request.method == "POST" else {}
            answer = await run_in_threadpool(call_alone, arguments)
            answer = await _outcome(answer, request) if isinstance(answer, Future) else answer
        except Refusal as refusal:
            return _error(refusal.status, str(refusal))
        except (PolicyError, OSError) as error:
            if os.environ.get("GNAK_TRACEBACK"):
                traceback.print_exception(error)
            print(f"error: {error}", file=sys.stderr)  # not to the page, since it may name a hidden card
            what = (
                f"The policy {error.policy} failed" if isinstance(error, PolicyError) else "The file cannot be written"
            )
            return _error(HTTPStatus.INTERNAL_SERVER_ERROR, f"{what}: the terminal gives the cause.")
        except (ValueError, ClientDisconnect) as error:
            return _error(HTTPStatus.BAD_REQUEST, str(error))
        return Response(answer, media_type="application/jsonl") if isinstance(answer, str) else JSONResponse(answer)

    return endpoint


async def _outcome(future: Future[Any], request: Request) -> Any:
    """Waits with no thread, and only while the page and the server are there."""
    pause, page_left = 0.001, asyncio.ensure_future(request.receive())  # is_disconnected is blind behind the guard
    try:
        while not future.done():
            if request.app.state.is_closing() or page_left.done():
                raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "The server has stopped.")
            await asyncio.sleep(pause := min(2 * pause, 0.1))
    finally:
        page_left.cancel()
    return future.result()


async def _read_arguments(request: Request, parameters: Mapping[str, inspect.Parameter]) -> dict[str, Any]:
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "the body must be application/json")
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise Refusal(HTTPStatus(413), f"the body is larger than the limit of {MAX_BODY_BYTES:,} bytes")
    arguments = check_keys("the body", parse_json(body.decode()), parameters)
    if missing := [name for name, each in parameters.items() if name not in arguments and each.default is each.empty]:
        raise ValueError(f"the body has no {missing[0]}")
    return arguments


def _error(status: HTTPStatus, message: str) -> Response:
    return JSONResponse({"error": message}, status)
