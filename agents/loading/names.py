"""From a name to a policy."""

import os
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from agents.loading.composites import MIXTURE, check_weights, names_and_weights, split_pair
from agents.loading.named import load_named
from agents.loading.patterns import policies_of, split_names
from agents.loading.user_code import NAMED_CODE, name_of_class
from agents.network.files import is_weights_file, weights_file
from agents.policies.base import Policy, digest_of
from agents.policies.custom import as_policy
from agents.policies.determinization import DEFAULT_WORLDS, VERSIONS, DeterminizedSearch, SearchWith
from agents.policies.greedy import GreedyPolicy
from agents.policies.heuristic import HeuristicPolicy
from agents.policies.mixture import MixedPolicy
from agents.policies.network import NetworkPolicy, check_device, load_network, load_users_network
from agents.policies.pair import Pair
from agents.policies.partners import STRENGTH, STYLES, Habit, OnAnyBoard, Style, WithHabits
from agents.policies.sampled import SampledPolicy, SampledWith
from agents.policies.uniform import RandomPolicy
from agents.storage.outputs import MODEL_SUFFIXES
from agents.storage.runs import warn_if_hidden, warn_if_unfinished
from gnak_env.checks import check_seed, is_list, shown, unknown
from gnak_env.play.players import members_of

NETWORKS = {
    name: Path(__file__).parents[1] / "policies" / f"{name}.safetensors"
    for name in ("champion", "champion-2", "champion-3")
}

_CLASS_IN_MAIN = re.compile(r"__main__:(\w+)@(.+)", re.DOTALL)
_SAMPLED = re.compile(r"sampled\s*(?:@\s*(.*))?", re.IGNORECASE | re.DOTALL)
_SEARCH = re.compile(r"search(?:-2)?(?::\s*(-?[0-9]{1,9}))?\s*(?:@(.+))?", re.IGNORECASE | re.DOTALL)


class Search(DeterminizedSearch):
    """Plays better than `policy` by trying its best moves in `worlds` deals of the hidden cards.

    In each world all four seats play the policy, each from its own view, to the end of the hand. The policy then
    values the position. It is an `AfterstatePolicy` or a TD run, or the name of one, to load on `device`.
    `seed` decides the deals. `version=2` is `search-2`, which gets more out of the same time.
    """

    def __init__(
        self, policy: Any, worlds: int = DEFAULT_WORLDS, seed: int = 0, *, version: int = 1, device: Any = None
    ) -> None:
        if isinstance(policy, str | os.PathLike):
            policy = load_policy(policy, device=device or "cpu")
        elif device is not None:
            raise ValueError("a policy that is loaded stays where it is: give the device to load_policy")
        super().__init__(policy, worlds, seed, version)


class Partner(WithHabits):
    """A network with habits, to be a stranger. `policy` is a run, a champion or an `AfterstatePolicy`, or its name.

    Over a champion it plays on any board, and over a run on that run's. Each habit adds logits to a turn's score:

    - `gives`: it prefers to give these ranks, such as "2 3 J".
    - `signals`: it prefers them only while it holds an A or a K, and otherwise prefers the other ranks.
    - `waits_on`: after it is given one of these ranks, it makes the moves that change its team's progress least.
    - `strength`: the logits of those three habits. The default outweighs nearly any preference of the champion's.
    - `aggression`: the logits for each of the opponents' pawns that a turn eats.
    - `noise`: the scale of Gumbel noise on each action.
    - `habit(before, actions, after)`: logits of your own, from each turn's observation, first action and afterstate.
    """

    def __init__(
        self,
        policy: Any,
        *,
        gives: str = "",
        signals: bool = False,
        waits_on: str = "",
        aggression: float = 0.0,
        noise: float = 0.0,
        strength: float = STRENGTH,
        habit: Habit | None = None,
        name: str = "partner",
        seed: int = 0,
    ) -> None:
        if isinstance(policy, str | os.PathLike):
            policy = load_policy(policy)
        if type(policy) is NetworkPolicy and policy.files.keys() & NETWORKS.values():
            policy = OnAnyBoard(policy)
        super().__init__(policy, Style(gives, signals, waits_on, aggression, noise, strength, habit), name, seed)


class Mixture(MixedPolicy):
    """Draws one of `policies` for each game, by the game's seed, for both seats of its team.

    Each is a team as `play_match` takes it, or a pattern such as "runs/td-*". `weights` has a number for each, by
    default 1, and every match of a pattern gets the pattern's. `seed` and `device` are as in `load_policy`.
    Its `name`, such as "mix(3 runs/a, 1 heuristic)", loads it again. It refuses a batch, which names no game.
    """

    def __init__(self, policies: Any, weights: Any = None, *, seed: int = 0, device: Any = "cpu") -> None:
        given = [*policies] if is_list(policies) else [policies]
        members, shares = [], []
        for entry, weight in zip(given, check_weights(weights, len(given)), strict=True):
            for team in policies_of(entry):
                members.append(team_as_policy(team, seed, device))
                shares.append(weight)
        super().__init__(members, shares)


def team_as_policy(team: Any, seed: int = 0, device: Any = "cpu") -> Policy:
    """From a name, an object, or a tuple of two."""
    members = [
        load_policy(each, seed ^ place, device=device) if isinstance(each, str | os.PathLike) else as_policy(each)
        for place, each in enumerate(members_of(team))
    ]
    return Pair(*members) if len(members) == 2 else members[0]


def jax_policy(policy: Any) -> Callable[..., Any]:
    """A batch policy, a team or a name as `act(key, states, where=True)`, for use inside `jit`. See docs/jax.md.

    `states` are a batch of Pgx states, and `key` decides all random choices. It returns `[games] int32`, from one call
    to the host. A game that has ended, or in which `where` is false, is not asked about, and gets the action 0.
    """
    from gnak_env.jax.host import through_the_host

    return through_the_host(team_as_policy(policy))


def _named(name: str, policy: Policy) -> Policy:
    policy.name = name
    return policy


def _load_scripted(kind: Callable[[int], Policy], seed: int) -> Policy:
    policy = kind(seed)
    policy.sha256 = digest_of(policy.name)  # a name never changes how it plays
    return policy


def _load_shipped(name: str, seed: int) -> Policy:
    network = load_network(NETWORKS[name])
    network.trained_rules = ()  # it is no run of the user's
    return _named(name, network)


BUILT_IN: dict[str, Callable[[int], Policy]] = {
    **{kind.name: partial(_load_scripted, kind) for kind in (RandomPolicy, GreedyPolicy, HeuristicPolicy)},
    **{name: partial(_load_shipped, name) for name in NETWORKS},
    "search": lambda seed: _load_search(1, None, None, seed, "cpu"),
    "search-2": lambda seed: _load_search(2, None, None, seed, "cpu"),
}
"""A name never changes how it plays: tests/test_release.py holds each to its stored choices."""


def load_policy(
    policy: str | os.PathLike[str], seed: int = 0, *, device: Any = "cpu", network: type | None = None
) -> Policy:
    """Load the policy that a name or a path stands for.

    It is a built-in name, a run folder, a weights file, `file.py:name[@ARG]`, `search[-2][:N][@POLICY]`, `sampled@RUN`,
    `mix(3 A, B)` or `A+B`. `seed` decides a built-in policy's random choices. docs/evaluation.md describes each form.
    A torch network plays on `device`. For a run of your own network, `network` may be the class itself.

    A policy from your code lives in a process of its own, until you drop it or your program ends:

    - The process takes over your environment variables, `sys.path`, working folder and torch's threads, but not your
      `__main__` or logging setup. The global generators of `random`, NumPy and torch are seeded from yours.
    - `print`, `input`, warnings and exceptions go through your program. JAX takes a GPU's memory only as it needs it.
    - A class that plays batches gets an instance for each seat, and keeps those for all its matches.
    - Ctrl-C stops the call under way, and a call of over three seconds no longer holds up another match.
    - A fork of your program calls the same process. A pickle takes along the code and all that it has loaded.
    - If that cannot be pickled, or after a crash, the file is loaded again, and is refused if its hash has changed.
      So is a module that has changed by the time that a function imports it.
    """
    seed, device = check_seed(seed), check_device(device)
    if not isinstance(policy, str | os.PathLike):
        raise ValueError(f"a policy is loaded from a name or a path, not from {shown(policy)}")
    spec, is_text = os.fspath(policy).strip(), isinstance(policy, str)
    if own := _CLASS_IN_MAIN.fullmatch(spec):  # it cannot be run again in another process, so it plays in this one
        if (network := vars(sys.modules["__main__"]).get(own[1])) is None:
            raise ValueError(f"cannot load {spec}: this program has no {own[1]}")
        spec = own[2]
    path = Path(os.path.expanduser(spec))
    sampled = _SAMPLED.fullmatch(spec) if is_text and not os.path.exists(path) else None
    if network is not None:
        if sampled:
            return _load_sampled(sampled[1], seed, device, network)
        return load_users_network(path, network, name_of_class(network), device)
    if is_text and (name := spec.lower()) in BUILT_IN | STYLES:
        warn_if_hidden(spec)
        if name in BUILT_IN:
            return BUILT_IN[name](seed)
        return Partner("champion", **STYLES[name]._asdict(), name=name, seed=seed)
    search = _SEARCH.fullmatch(spec) if is_text else None
    if spec and os.path.exists(path) and not (search and search[2] is None):
        return _load_file(spec, path, device)
    if is_text and len(parts := split_pair(spec)) == 2:
        return team_as_policy(tuple(parts), seed, device)
    if is_text and (mixed := MIXTURE.fullmatch(spec)):
        return Mixture(*names_and_weights(split_names(mixed[1])), seed=seed, device=device)
    if search:
        return _load_search(1 + spec.lower().startswith("search-2"), search[1], search[2], seed, device)
    if sampled:
        return _load_sampled(sampled[1], seed, device)
    if ":" in spec:
        return load_named(spec, spec, seed, device)
    known = STYLES if spec.lower().startswith("partner") else BUILT_IN
    raise ValueError(f"{unknown('policy', spec, known)}, or give a run folder or file.py:name")


def is_built_in(name: str) -> bool:
    """Whether loading it opens no file of the user's."""
    name = name.lower()
    if mixed := MIXTURE.fullmatch(name):
        return all(map(is_built_in, names_and_weights(split_names(mixed[1]))[0]))
    if sampled := _SAMPLED.fullmatch(name):
        return sampled[1] in NETWORKS
    search = _SEARCH.fullmatch(name)
    return name in BUILT_IN or name in STYLES or (search is not None and search[2] in (None, *NETWORKS))


def _load_file(spec: str, path: Path, device: str) -> Policy:
    if spec.lower().endswith(".py"):
        raise ValueError(f"say which name in the file is the policy, as in {spec}:my_policy")
    if path.suffix.lower() in MODEL_SUFFIXES and not is_weights_file(weights_file(path)):
        raise ValueError(
            f"{spec} is a model of your own, and only your code knows how to play it: in mine.py, write a function "
            f"load(path) that returns the policy, and enter it as mine.py:load@{spec}"
        )
    network = load_network(path, device=device)
    warn_if_unfinished(path)
    return _named(spec, network)


def _load_search(version: int, worlds: str | None, inner: str | None, seed: int, device: str) -> Policy:
    around = SearchWith(DEFAULT_WORLDS if worlds is None else int(worlds), seed, version)
    name = VERSIONS[version].name + (f":{worlds}" if worlds else "") + (f"@{inner}" if inner else "")
    if inner and _runs_in_a_process(inner):
        return load_named(inner, name, seed, device, around)
    return _named(name, Search(inner or VERSIONS[version].policy, *around[:2], version=version, device=device))


def _load_sampled(inner: str | None, seed: int, device: str, network: type | None = None) -> Policy:
    if not inner:
        raise ValueError("say which network to sample from, as in sampled@runs/a or sampled@champion")
    if network is None and _runs_in_a_process(inner):
        return load_named(inner, f"sampled@{inner}", seed, device, SampledWith(seed))
    return SampledPolicy(load_policy(inner, device=device, network=network), seed)


def _runs_in_a_process(spec: str) -> bool:
    return bool(NAMED_CODE.fullmatch(spec)) and not os.path.exists(spec) and not _CLASS_IN_MAIN.fullmatch(spec)
