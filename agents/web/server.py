"""Runs the web application on this machine alone."""

import errno
import socket
import threading
import webbrowser

import uvicorn
from starlette.applications import Starlette

from gnak_env.checks import check_integer

HOST = "127.0.0.1"


def listen(port: int) -> socket.socket:
    """Port 0 takes any free one."""
    try:
        return socket.create_server((HOST, check_integer("the port", port, 0, 65535)))
    except OSError as error:
        cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise ValueError(f"cannot listen on port {port}: {cause}. Choose another with --port, or 0 for any") from None


def server_for(app: Starlette) -> uvicorn.Server:
    options = uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=2)
    server = uvicorn.Server(options)
    app.state.is_closing = lambda: server.should_exit
    return server


def serve(app: Starlette, port: int, opens_browser: bool) -> None:
    """Print the page's address, and serve it until Ctrl+C."""
    with listen(port) as listener:
        address = f"http://{HOST}:{listener.getsockname()[1]}/"
        print(f"Open {address} (Ctrl+C stops the server)", flush=True)
        if opens_browser:  # in a thread, since some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        server_for(app).run([listener])
