"""A Ray cluster behind the interface of a thread pool, so that matches and training run on it unchanged."""

import logging
import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import AbstractContextManager, nullcontext
from typing import Any
from urllib.parse import urlsplit

from agents.hosting.packing import pack, unpack
from agents.hosting.remote import Crashed
from agents.storage.code_hash import code_sha256
from gnak_env.extras import require_extra
from gnak_env.jit.threads import MAX_THREADS

RETRIES = 5  # of a task whose worker dies; a task that kills every worker must not run for ever
_CONNECT_SECONDS, _ANSWER_SECONDS = 5, 15
is_worker = False
"""Whether this process runs Ray's tasks."""


class Cluster(Executor):
    """`address` is "local" to start Ray on this machine, or that of a running cluster.

    A task travels with all that it needs, so the workers share no disk. They need the same code installed.
    """

    def __init__(self, address: str) -> None:
        require_extra("ray", "ray")
        address = address.strip()
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        if address.lower() == "local":
            os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system: use only loopback
            options: dict[str, Any] = {"address": "local", "include_dashboard": False}
            if usable_cores() < (os.cpu_count() or 1):  # Ray heeds a container's quota, but not the job's affinity
                options["num_cpus"] = usable_cores()
        else:
            _check_reachable(address)
            options = {"address": address}
        import ray

        try:
            ray.init(logging_level=logging.ERROR, log_to_driver=False, **options)
        except (ConnectionError, RuntimeError, TimeoutError) as error:
            raise ValueError(f"cannot join the Ray cluster at {address}: {error}") from None
        self.cores = int(ray.cluster_resources().get("CPU", 0))
        retries: dict[str, Any] = {"max_retries": RETRIES, "retry_exceptions": [Crashed]}
        self._task = ray.remote(**retries)(_make_task())

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:  # type: ignore[override]
        outcome: Future[Any] = Future()
        outcome.set_running_or_notify_cancel()
        reference = self._task.remote(code_sha256(), _pack((function, arguments)))
        reference.future().add_done_callback(lambda task: _deliver(task, outcome, reference))
        return outcome

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        import ray

        ray.shutdown()


def open_cluster(address: str | None) -> AbstractContextManager[Cluster | None]:
    return nullcontext() if address is None else Cluster(address)


def _make_task() -> Callable[[str, bytes], bytes]:
    # A local function travels as code, so it can report a worker on which the package is missing.
    def run_on_worker(code: str, packed: bytes) -> bytes:
        """Returns bytes, since Ray would make arrays read-only, and wrap an error in a traceback."""
        try:
            from agents.hosting import cluster, packing
            from agents.hosting.remote import Crashed
            from agents.storage import code_hash
        except ImportError as error:
            return pickle.dumps(ValueError(f"a Ray worker lacks this release of Gnak Gnak: {error}"))
        try:
            if (found := code_hash.code_sha256()) != code:
                raise ValueError(f"a Ray worker has other code of Gnak Gnak: {found:.12}, and not {code:.12}")
            cluster.is_worker = True
            function, arguments = packing.unpack(packed)
            return packing.pack(function(*arguments))
        except ImportError as error:
            return pickle.dumps(ValueError(f"a Ray worker lacks a package that this machine has: {error}"))
        except ValueError as error:
            if isinstance(error.__cause__, Crashed):  # a named policy's process has died, as a worker can
                raise error.__cause__ from None
            return pickle.dumps(error)

    return run_on_worker


def _deliver(task: Future[Any], outcome: Future[Any], reference: object) -> None:
    """Whatever goes wrong must reach `outcome`, or its reader would wait for ever.

    `reference` is only held: Ray may drop a result that nothing refers to.
    """
    try:
        result = unpack(task.result())
    except BaseException as error:
        last_line = (str(error).strip() or type(error).__name__).splitlines()[-1]
        result = ValueError(f"Ray could not finish a task ({type(error).__name__}): {last_line}")
    if isinstance(result, ValueError):
        outcome.set_exception(result)
    else:
        outcome.set_result(result)


def _pack(task: object) -> bytes:
    try:
        return pack(task)
    except Exception as error:
        raise ValueError(f"a policy cannot be sent to Ray workers: {type(error).__name__}: {error}") from error


def usable_cores() -> int:
    """Those that this job may run on, by its affinity and by its container's quota."""
    import joblib  # which is slow to import

    return joblib.cpu_count()


def default_threads() -> int:
    return min(usable_cores(), MAX_THREADS)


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
