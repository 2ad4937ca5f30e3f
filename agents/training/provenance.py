"""The files outside its folder that a run depends on. It must resume with the same ones, from any working folder."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

from agents.evaluation.entrants import rules_of_runs
from agents.loading.names import NETWORKS, load_policy
from agents.loading.user_code import NamedCode
from agents.network.dense import Dense
from agents.network.dense_design import DENSE, DenseDesign
from agents.network.design import Design, FeatureDesign, check_shapes
from agents.network.files import MAX_WEIGHTS_BYTES, is_weights_file, load_tensors, weights_file
from agents.network.fingerprints import has_same_files
from agents.network.module_design import ModuleDesign
from agents.policies.base import Policy
from agents.policies.custom import for_a_match
from agents.policies.network import NetworkPolicy, load_network
from agents.storage.code_hash import code_sha256
from agents.storage.writing import sha256_of
from agents.training.learner import Players
from agents.training.passed import is_label, probe_choices
from agents.training.run_folder import Checkpoint
from agents.training.settings import Settings
from agents.training.warm_start import warm_start
from gnak_env import Rules, Starts, read_starts
from gnak_env.formats.starts import StartsSpec
from gnak_env.play.players import as_choices, check_plays_under


class Provenance:
    """`facts` are saved with the run: its command, its working folder, the hash of each version of our code that has
    trained it, and the files of its players and its network.

    `network` is the class itself, where that was passed and not its name. So are `starts`, and the `passed` players
    of each role, by place.
    """

    def __init__(
        self,
        facts: Mapping[str, Any],
        network: type | None = None,
        starts: StartsSpec | None = None,
        **passed: Mapping[int, Policy],
    ) -> None:
        self.facts, self._network, self._objects = {"folder": os.getcwd(), **facts}, network, passed
        self._starts = starts
        self.facts["code_sha256"] = list(dict.fromkeys([*facts.get("code_sha256", ()), code_sha256()]))

    def players(self, role: str, settings: Settings, has_moved: bool = False) -> Players:
        """The policy, or each policy, that the setting of this name gives.

        Look where the run began and then here, since a run may have moved with its files.
        """
        if (names := getattr(settings, role)) is None:
            return None
        listed, failures = [names] if isinstance(names, str) else names, list[Exception]()
        changed, passed = _changed(role, ", ".join(listed)), self._passed(role, listed, settings.rules)
        for folder in dict.fromkeys(map(os.path.abspath, [self.facts["folder"], "."])):
            try:
                with chdir(folder):
                    if not has_moved and self._has_edited_files(role):
                        raise changed
                    policies = tuple(
                        passed.get(place) or load_policy(name, settings.seed, device=settings.device).anew()
                        for place, name in enumerate(listed)
                    )
                    if not self._note(role, {path: sha for each in policies for path, sha in each.files.items()}):
                        raise changed
                for policy in policies:
                    check_plays_under(policy, settings.rules)
                return policies[0] if isinstance(names, str) else [*policies]
            except (ValueError, OSError) as error:
                failures.insert(0 if error is changed else len(failures), error)
        raise next((failure for failure in failures if isinstance(failure, ValueError)), failures[0])

    def _passed(self, role: str, names: Sequence[str], rules: Rules) -> dict[int, Policy]:
        """The objects by place, with copies for the seats. No file tells if one has changed, so its choices must."""
        objects = self._objects.get(role, {})
        for place, name in enumerate(names):
            if place not in objects and is_label(name):
                raise ValueError(f"the {role} {name} is an object, which no file holds: pass it to agents.train again")
        for place, policy in objects.items():
            check_plays_under(policy, rules)
            once, again = probe_choices(policy, rules)
            # One that draws at random is known only by its name. If it seldom does, it strays in only one of the two.
            kept = self.facts.setdefault(f"{role}_{place}_choices", once if once == again else [])
            if any(choice not in now for choice, *now in zip(kept, once, again, strict=False)):
                raise _changed(role, names[place])
        return {place: for_a_match(policy) for place, policy in objects.items()}

    def starts(self, settings: Settings, has_moved: bool = False) -> Starts | None:
        """A file is looked for as the players' files are, unless its path was given anew."""
        if settings.starts is None:
            return None
        if self._starts is None and is_label(settings.starts):
            raise ValueError("the starts were a list, which no file holds: pass them to agents.train again")
        path = os.path.expanduser(settings.starts)
        began_with = os.path.join(self.facts["folder"], path)
        path = began_with if "starts" in self.facts and not has_moved and os.path.exists(began_with) else path
        starts = read_starts(path if self._starts is None else self._starts, settings.rules)
        if self.facts.setdefault("starts", starts.sha256) != starts.sha256:
            raise ValueError(
                f"the starts {settings.starts} have changed since the run began: restore them, or start a new run "
                "with --init"
            )
        return starts

    def _has_edited_files(self, role: str) -> bool:
        """Told without running any of them."""
        files = recorded if isinstance(recorded := self.facts.get(role), dict) else {}
        return any(os.path.isfile(path) and sha256_of(Path(path)) != digest for path, digest in files.items())

    def _note(self, role: str, files: Mapping[Path, str]) -> bool:
        """False if they are not the files that the run began with."""
        recorded = self.facts.get(role, {})
        if not has_same_files(recorded.values() if isinstance(recorded, dict) else recorded, [*files.values()]):
            return False
        if not recorded or isinstance(recorded, str):
            self.facts[role] = {_from_here(path): sha for path, sha in files.items() if path not in NETWORKS.values()}
        return True

    def module_design(self, settings: Settings, is_new: bool = False) -> ModuleDesign:
        if settings.network is None:
            header = {"architecture": DENSE, "arguments": settings.network_args}
            return ModuleDesign(Dense, header, settings.rules, settings.seed)
        found, files = self._network, dict[Path, str]()
        if found is None:
            named = NamedCode.parse(settings.network)
            if named.argument is not None:
                raise ValueError(f"--network takes no @: to start from a run, add --init {named.argument}")
            found, files = named.import_here()
            if not self._note("network", files):
                raise _changed("network", settings.network)
        header = {"architecture": "module", "module": settings.network, "arguments": settings.network_args}
        design = ModuleDesign(found, header | {"files": sorted(files.values())}, settings.rules, settings.seed)
        if is_new:
            design.check_repeats(ModuleDesign(found, header, settings.rules, settings.seed ^ 1))
        return design

    def design_of(self, checkpoint: Checkpoint, settings: Settings) -> Design:
        if not settings.has_torch_network:
            return FeatureDesign.of(checkpoint.weights, checkpoint.network)
        design = self.module_design(settings)
        check_shapes(checkpoint.weights, design.initial_weights(0), design.name)
        if not design.fits_probe(checkpoint.network, checkpoint.weights):
            raise _changed("network", design.name)
        return design

    def first_policy(self, settings: Settings, given: Collection[str]) -> NetworkPolicy:
        """With `init`, the network has that one's design, but for the feature groups if those are given."""
        design: Design = FeatureDesign(settings.hidden, settings.architecture, settings.features)
        design = self.module_design(settings, is_new=True) if settings.has_torch_network else design
        if settings.init is None:
            return NetworkPolicy(design.initial_weights(settings.seed), settings.rules, design)
        return warm_start(_load_init(settings.init, design), design, settings, given)


def inherited_from_init(values: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that make the network like the torch network that it starts from."""
    if not values.get("init") or not is_weights_file(file := weights_file(Path(values["init"]).expanduser())):
        return {}
    stored, network = load_tensors(file, MAX_WEIGHTS_BYTES).network, values.get("network")
    arguments = {"network_args": stored["arguments"]} if stored.get("arguments") else {}
    if stored.get("architecture") == DENSE and network is None:
        return {"architecture": DENSE, **arguments}
    has_that_name = str(network).rpartition(":")[2] == stored.get("module", "Dense").rpartition(":")[2]
    return arguments if has_that_name else {}


def rules_of_players(values: Mapping[str, Any], objects: Mapping[str, Any]) -> dict[str, Any]:
    """As in a match, runs that are named as the opponent or the partner play under their own rules."""
    roles = [role for role in ("opponent", "partner") if values.get(role) and "rules" not in values]
    names = [name for role in roles for name in as_choices(values[role]) if not is_label(name)]
    passed = [policy for role in roles for policy in objects.get(role, {}).values()]
    return {"rules": rules_of_runs([*map(load_policy, names), *passed])} if roles else {}


def _changed(role: str, name: str) -> ValueError:
    return ValueError(f"the {role} {name} has changed since the run began: restore it, or start a new run with --init")


def _from_here(path: Path) -> str:
    return os.path.relpath(path) if path.drive == Path.cwd().drive else str(path)


def _load_init(init: str, design: Design) -> NetworkPolicy:
    path = Path(init).expanduser()
    design_of = design.starting_from if isinstance(design, ModuleDesign) and path.exists() else None
    policy = load_network(path, design_of) if design_of else load_policy(init)
    if not isinstance(policy, NetworkPolicy):
        hint = ": for a network of your own, give --network FILE.py:NAME, and --init the run alone" * ("@" in init)
        raise ValueError(f"--init takes a trained network, such as champion or a run folder, not {init}{hint}")
    if isinstance(policy.design, DenseDesign):
        raise ValueError(f"{init} has the architecture {DENSE}, and its weights fit no other")
    return policy
