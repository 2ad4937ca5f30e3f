"""From a name to a policy."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from agents.policies.base import Policy
from agents.policies.custom import load_custom
from agents.policies.greedy import GreedyPolicy
from agents.policies.heuristic import HeuristicPolicy
from agents.policies.network.files import load_network
from agents.policies.network.policy import NetworkPolicy
from agents.policies.search import SearchPolicy
from agents.policies.uniform import RandomPolicy
from gnak_env.checks import check_seed, shown, unknown

CHAMPION_FILE = Path(__file__).with_name("champion.safetensors")


def _champion() -> NetworkPolicy:
    champion = load_network(CHAMPION_FILE)
    champion.name = "champion"
    return champion


BUILT_IN: dict[str, Callable[[int], Policy]] = {
    "random": RandomPolicy,
    "greedy": GreedyPolicy,
    "heuristic": HeuristicPolicy,
    "champion": lambda seed: _champion(),
    "search": lambda seed: SearchPolicy(_champion(), seed=seed),
}


def load_policy(policy: str | os.PathLike[str], seed: int = 0) -> Policy:
    """A built-in policy's name, a run folder, a weights file, `file.py:name` or `package.module:name`.

    `search:N` is `search` with a budget of N sampled worlds. `seed` decides the random choices of a built-in policy.
    """
    seed = check_seed(seed)
    if not isinstance(policy, str | os.PathLike):
        raise ValueError(f"a policy is loaded from a name or a path, not from {shown(policy)}")
    spec = os.fspath(policy).strip()
    if isinstance(policy, str) and spec.lower() in BUILT_IN:
        return BUILT_IN[spec.lower()](seed)
    if isinstance(policy, str) and (budget := re.fullmatch(r"search:\s*(-?[0-9]{1,9})", spec.lower())):
        search = SearchPolicy(_champion(), int(budget[1]), seed)
        search.name = f"search:{budget[1]}"
        return search
    if os.path.exists(path := os.path.expanduser(spec)):
        if spec.lower().endswith(".py"):
            raise ValueError(f"say which name in the file is the policy, as in {spec}:my_policy")
        network = load_network(Path(path))
        network.name = spec
        return network
    if ":" in spec:
        return load_custom(spec)
    raise ValueError(f"{unknown('policy', spec, BUILT_IN)}, or give a run folder or file.py:name")
