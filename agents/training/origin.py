"""The files outside its folder that a run depends on. It must resume with the same ones, from any working folder."""

import hashlib
import os
from collections.abc import Callable, Collection, Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any

from agents.network.design import Design, FeatureDesign
from agents.policies.custom import unwrapped
from agents.policies.loading import load_policy
from agents.policies.network import NetworkPolicy, load_network
from agents.policies.user_code import NamedCode
from agents.training.carry_over import carry_over
from agents.training.learner import Players
from agents.training.module_design import ModuleDesign
from agents.training.settings import Settings
from gnak_env.players import check_plays_under


class Origin:
    """`facts` are saved with the run: its command, its working folder, and a hash for its players and its network."""

    def __init__(self, facts: Mapping[str, Any]) -> None:
        self.facts = {"folder": os.getcwd(), **facts}

    def players(self, role: str, settings: Settings) -> Players:
        """The policy, or each policy, that the setting of this name gives."""
        if (names := getattr(settings, role)) is None:
            return None
        listed = [names] if isinstance(names, str) else names

        def load() -> tuple[Players, Mapping[Path, str]]:
            policies = tuple(load_policy(name, settings.seed).anew() for name in listed)
            for policy in policies:
                check_plays_under(policy, settings.rules)
            files = {path: digest for policy in policies for path, digest in policy.files.items()}
            return policies[0] if isinstance(names, str) else policies, files

        return self._as_before(role, ", ".join(listed), load)

    def module_design(self, settings: Settings) -> ModuleDesign:
        def load() -> tuple[ModuleDesign, Mapping[Path, str]]:
            named = NamedCode.parse(str(settings.network))
            if named.argument is not None:
                raise ValueError(f"--network takes no @: to start from a run, add --init {named.argument}")
            found, hashes = named.import_here()
            return ModuleDesign(found, named, settings.rules, settings.seed), hashes

        return self._as_before("network", str(settings.network), load, ["."])

    def _as_before(
        self, role: str, name: str, load: Callable[[], tuple[Any, Mapping[Path, str]]], folders: list[str] | None = None
    ) -> Any:
        """Look where the run began and then here, since a run may have moved with its files."""
        failures: list[Exception] = []
        for folder in dict.fromkeys(map(os.path.abspath, folders or [self.facts["folder"], "."])):
            try:
                with chdir(folder):
                    loaded, files = load()
            except (ValueError, OSError) as error:
                failures.append(error)
                continue
            digest = hashlib.sha256(" ".join(sorted(files.values())).encode()).hexdigest()
            if self.facts.setdefault(role, digest) == digest:
                return loaded
            advice = "restore it, or start a new run with --init"
            failures.insert(0, ValueError(f"the {role} {name} has changed since the run began: {advice}"))
        raise next((failure for failure in failures if isinstance(failure, ValueError)), failures[0])

    def first_policy(self, settings: Settings, given: Collection[str]) -> NetworkPolicy:
        """With `init`, the network has that one's design, but for the feature groups if those are given."""
        design: Design = FeatureDesign(settings.hidden, settings.architecture, settings.features)
        design = design if settings.network is None else self.module_design(settings)
        if settings.init is None:
            return NetworkPolicy(design.initial_weights(settings.seed), settings.rules, design)
        return carry_over(_load_init(settings.init, design), design, settings, given)


def _load_init(init: str, design: Design) -> NetworkPolicy:
    is_module = isinstance(design, ModuleDesign)
    policy = (
        load_network(Path(init), lambda stored: design)
        if is_module and os.path.exists(init)
        else unwrapped(load_policy(init))
    )
    if not isinstance(policy, NetworkPolicy):
        raise ValueError(f"--init takes a trained network, such as champion or a run folder, not {init}")
    if isinstance(policy.design, ModuleDesign) and not is_module:
        raise ValueError(f"{init} has a user's network: give --network FILE.py:NAME, and --init the run alone")
    return policy
