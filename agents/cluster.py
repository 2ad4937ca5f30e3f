"""A Ray cluster behind the interface of a thread pool, so that matches and training run on it unchanged."""

import logging
import os
import pickle
import socket
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any
from urllib.parse import urlsplit

import gnak_env
from gnak_env.extras import require_extra

RETRIES = 5  # of a block whose worker dies; a block that kills every worker must not run for ever
_CONNECT_SECONDS, _ANSWER_SECONDS = 5, 15


class Cluster(Executor):
    """`address` is "local" to start Ray on this machine, or that of a running cluster.

    A task travels with all that it needs, so the workers share no disk. They need this release installed.
    """

    def __init__(self, address: str) -> None:
        require_extra("ray", "ray")
        address = address.strip()
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        if address.lower() == "local":
            os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system: use only loopback
            options: dict[str, Any] = {"address": "local", "include_dashboard": False}
        else:
            _check_reachable(address)
            options = {"address": address}
        import ray

        try:
            ray.init(logging_level=logging.ERROR, log_to_driver=False, **options)
        except (ConnectionError, RuntimeError, TimeoutError) as error:
            raise ValueError(f"cannot join the Ray cluster at {address}: {error}") from None
        self.cores = int(ray.cluster_resources().get("CPU", 0))
        self._task = ray.remote(max_retries=RETRIES)(_make_task())

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:  # type: ignore[override]
        outcome: Future[Any] = Future()
        outcome.set_running_or_notify_cancel()
        reference = self._task.remote(gnak_env.__version__, _pack((function, arguments)))
        reference.future().add_done_callback(lambda task: _deliver(task, outcome, reference))
        return outcome

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        import ray

        ray.shutdown()


def _make_task() -> Callable[[str, bytes], Any]:
    # A local function travels as code, so it can report a worker on which the package is missing.
    def run_on_worker(release: str, packed: bytes) -> Any:
        try:
            from gnak_env import __version__ as installed

            if installed != release:
                return ValueError(f"a Ray worker has Gnak Gnak {installed}, but this machine has {release}")
            function, arguments = pickle.loads(packed)
            return pickle.dumps(function(*arguments))  # as bytes, since Ray would make arrays read-only
        except ImportError as error:
            return ValueError(f"a Ray worker lacks a package that this machine has: {error}")
        except ValueError as error:
            return error  # as a value, since Ray would wrap it in a traceback

    return run_on_worker


def _deliver(task: Future[Any], outcome: Future[Any], reference: object) -> None:
    """`reference` is only held: Ray may drop a result that nothing refers to."""
    try:
        result = task.result()
    except Exception as error:
        last_line = (str(error).strip() or type(error).__name__).splitlines()[-1]
        result = ValueError(f"Ray could not finish a block ({type(error).__name__}): {last_line}")
    if isinstance(result, ValueError):
        outcome.set_exception(result)
    else:
        outcome.set_result(pickle.loads(result))


def _pack(task: object) -> bytes:
    """Users' own modules go by value, with whatever they have loaded. Installed packages go by name."""
    from ray import cloudpickle

    installed = (*(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")), sys.prefix + os.sep + "lib")
    for name, module in list(sys.modules.items()):
        path = getattr(module, "__dict__", {}).get("__file__")
        is_ours = name.partition(".")[0] in ("gnak_env", "agents") or getattr(module, "__name__", None) != name
        if isinstance(path, str) and not is_ours and not path.startswith(installed) and "-packages" not in path:
            cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(task)
    except Exception as error:
        raise ValueError(f"a policy cannot be sent to Ray workers: {type(error).__name__}: {error}") from error


def _check_reachable(address: str) -> None:
    """Left to itself, Ray would go on trying for many minutes."""
    if address.lower() != "auto":
        try:
            parts = urlsplit(address if "://" in address else f"//{address}")
            if not parts.hostname or not parts.port:
                raise ValueError("give local, auto or HOST:PORT")
            socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
        except (OSError, ValueError) as error:
            raise ValueError(f"cannot reach a Ray cluster at {address}: {error}") from None
    if "://" not in address:
        check = [sys.executable, "-m", "ray.scripts.scripts", "health-check", "--address", address]
        try:
            subprocess.run(check, capture_output=True, timeout=_ANSWER_SECONDS, check=True)
        except subprocess.SubprocessError:
            raise ValueError(f"cannot reach a Ray cluster at {address}: no Ray of this version answers") from None
