"""A real two-node Ray cluster, in a network namespace that has only loopback, so that Ray can reach nothing else."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_RAY_ENVIRONMENT = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


def isolated(command: list[str]) -> list[str]:
    """The command, run in such a namespace. It needs Linux, with `unshare` and `ip`.

    It also gets processes of its own, so that none of Ray's outlives it.
    """
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    unshare = ["unshare", *as_root, "--net", "--pid", "--kill-child", "--mount-proc"]
    return [*unshare, "sh", "-c", 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && "$@"; exit $?', "sh", *command]


def is_isolated() -> bool:
    """Whether no interface but loopback has a route. A new namespace may hold dormant tunnels."""
    with open("/proc/net/route") as routes:
        has_routes = len(routes.readlines()) > 1
    return not has_routes and any(name == "lo" for _, name in socket.if_nameindex())


@contextmanager
def ray_nodes(count: int) -> Iterator[Any]:
    """Nodes of one core each, the first being the head. Yields Ray's own handle on them."""
    if not is_isolated():
        raise RuntimeError("start this through benchmarks.loopback.isolated")
    os.environ.update(_RAY_ENVIRONMENT)
    from ray.cluster_utils import Cluster

    nodes = Cluster()
    try:
        for _ in range(count):
            nodes.add_node(num_cpus=1, include_dashboard=False, node_ip_address="127.0.0.1")
        yield nodes
    finally:
        nodes.shutdown()


if __name__ == "__main__":
    sys.exit(subprocess.call(isolated(sys.argv[1:])))
