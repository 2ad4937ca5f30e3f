"""The files outside its folder that a run depends on. It must resume with the same ones, from any working folder."""

import hashlib
import os
from collections.abc import Callable, Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any

from agents.network.design import Design, FeatureDesign
from agents.policies.base import Policy
from agents.policies.custom import unwrapped
from agents.policies.loading import load_policy
from agents.policies.network import NetworkPolicy, load_network
from agents.policies.user_code import NamedCode
from agents.training.module_design import ModuleDesign
from agents.training.settings import Settings
from gnak_env.players import check_plays_under


class Origin:
    """`facts` are saved with the run: its command, its working folder, and a hash for its opponent and its network."""

    def __init__(self, facts: Mapping[str, Any]) -> None:
        self.facts = {"folder": os.getcwd(), **facts}

    def opponent(self, settings: Settings) -> Policy | None:
        if (name := settings.opponent) is None:
            return None

        def load() -> tuple[Policy, Mapping[Path, str]]:
            policy = load_policy(name, settings.seed).anew()
            check_plays_under(policy, settings.rules)
            return policy, policy.files

        return self._as_before("opponent", name, load)

    def module_design(self, settings: Settings) -> ModuleDesign:
        def load() -> tuple[ModuleDesign, Mapping[Path, str]]:
            named = NamedCode.parse(str(settings.network))
            if named.argument is not None:
                raise ValueError(f"--network takes no @: to start from a run, add --init {named.argument}")
            found, workspace, hashes = named.run()
            with workspace.entered():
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

    def first_policy(self, settings: Settings) -> NetworkPolicy:
        design: Design
        if settings.network is not None:
            design = self.module_design(settings)
        else:
            design = FeatureDesign(settings.hidden, settings.architecture, settings.features)
        if settings.init is None:
            return NetworkPolicy(design.initial_weights(settings.seed), settings.rules, design)
        policy = self._init(settings.init, design)
        policy.check_rules(settings.rules)
        return policy

    def _init(self, init: str, design: Design) -> NetworkPolicy:
        if isinstance(design, ModuleDesign) and os.path.exists(init):
            policy = load_network(Path(init), lambda stored: design)
        else:
            policy = unwrapped(load_policy(init))
        if not isinstance(policy, NetworkPolicy):
            raise ValueError(f"--init takes a trained network, such as champion or a run folder, not {init}")
        if isinstance(design, ModuleDesign):
            design.check_weights(policy.weights)
            policy.design = design
        elif isinstance(policy.design, ModuleDesign):
            raise ValueError(f"{init} has a user's network: give --network FILE.py:NAME, and --init the run alone")
        policy.name = init
        return policy
