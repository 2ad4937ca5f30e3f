"""The names that older pickles of this package ask for, and how their objects become today's."""

import pickle
import sys
from abc import ABC
from collections.abc import Mapping
from functools import partial
from typing import Any

from agents.loading.named import Entry, Loaded, NamedPolicy
from agents.loading.names import Partner, Search
from agents.network.gated.design import FeatureDesign
from agents.policies.custom import PerSeat
from agents.policies.determinization import SearchWith
from agents.policies.network import NetworkPolicy
from gnak_env.play.players import new_for_seat

OLD_NAMES = {
    "agents.commands.evaluate:evaluate": "agents.api:evaluate",
    "agents.commands.train:train": "agents.api:train",
    "agents.loading.guest:Entry": "agents.migrations:OldRecord",
    "agents.loading.guest:Facts": "agents.migrations:OldFields",
    "agents.loading.guest:Files": "agents.migrations:OldFields",
    "agents.loading.hosted:Hosted": "agents.migrations:old_hosted",
    "agents.loading.hosted:LoadedPolicy": "agents.migrations:OldPerSeat",
    "agents.loading.hosted:Source": "agents.migrations:OldRecord",
    "agents.network.design:FeatureDesign": "agents.network.gated.design:FeatureDesign",
    "agents.network.module_design:ModuleDesign": "agents.network.modules.design:ModuleDesign",
    "agents.network.modules:DenseModule": "agents.network.modules.built_in:DenseModule",
    "agents.network.modules:FeatureModule": "agents.network.modules.built_in:FeatureModule",
    "agents.policies.custom:CopiedPolicy": "agents.migrations:OldPerSeat",
    "agents.policies.loading:load_policy": "agents.loading.names:load_policy",
    "agents.policies.network.policy:NetworkPolicy": "agents.migrations:OldNetworkPolicy",
    "agents.policies.partners:Partner": "agents.migrations:OldPartner",
    "agents.policies.search:Search": "agents.loading.names:Search",
    "agents.policies.search:SearchPolicy": "agents.migrations:OldSearch",
    "agents.policies.user_code:LoadedPolicy": "agents.migrations:OldLoadedPolicy",
    "agents.policies.user_code:Loader": "agents.migrations:OldRecord",
    "agents.policies.user_code:NamedCode": "agents.loading.user_code:NamedCode",
    "agents.policies.workspace:Workspace": "agents.migrations:OldRecord",
    "agents.training.module_design:ModuleDesign": "agents.migrations:OldModuleDesign",
}


class OldRecord:
    """Holds the attributes of an object whose class is gone."""

    entered = None  # pickles name this method of a workspace


class OldPolicy(ABC):  # noqa: B024
    """An object can only take a class that is laid out as its own, and `Policy` is an ABC."""


class OldFields(tuple[Any, ...]):
    """Holds the fields of a named tuple whose class is gone."""

    def __new__(cls, *fields: Any) -> "OldFields":
        return super().__new__(cls, fields)


class OldPerSeat(OldPolicy):
    """It had a copy for each seat. Those go on, and later ones start from the one that had no seat."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        _become(self, PerSeat, state | {"_factory": partial(_new_from, state["unseated"])})


class OldLoadedPolicy(OldPerSeat):
    """A named policy that ran inside the program. Each copy moves into a process, with the state that it had."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        for copy in (state["unseated"], *state["_copies"].values()):
            if loader := vars(copy).pop("reload", None):
                copy.player = _hosted_in_the_program(loader, copy)
        super().__setstate__(state)


class OldModuleDesign:
    def __setstate__(self, state: dict[str, Any]) -> None:
        from agents.network.modules.design import ModuleDesign  # it needs torch

        header = {"architecture": "module", "features": ["observation"], "module": state["_name"]}
        added = {"name": state["_name"], "_header": header, "is_stateless": False, "draws_in_play": False}
        _become(self, ModuleDesign, state | added)


class OldNetworkPolicy(OldPolicy):
    def __setstate__(self, state: dict[str, Any]) -> None:
        design = FeatureDesign.of(state["weights"], {"features_version": 1})
        del state["_board"]
        _become(self, NetworkPolicy, vars(NetworkPolicy(state["weights"], state["rules"], design)) | state)


class OldPartner(OldPolicy):
    def __setstate__(self, state: dict[str, Any]) -> None:
        _become(self, Partner, {"_network": state.pop("_champion"), **state})


class OldSearch(OldPolicy):
    def __setstate__(self, state: dict[str, Any]) -> None:
        search = Search(state.pop("_network"), state["_worlds"])
        _become(self, Search, vars(search) | state)


def _become(old: object, kind: type, state: Mapping[str, Any]) -> None:
    old.__class__ = kind
    vars(old).update(state)


def _new_from(unseated: Any) -> Any:
    return new_for_seat(unseated, 0)


def _hosted_in_the_program(loader: Any, copy: Any) -> Any:
    entry = Entry(loader.named, loader.name, "cpu", loader.around and SearchWith(**loader.around.keywords), [0] * 3)
    facts = {name: getattr(copy, name) for name in ("sha256", "argument_sha256", "files")}
    return _named(entry, facts, copy.player and _Later(pickle.loads, copy.player))


def old_hosted(source: Any, original: Any, packed: bytes | None) -> Any:
    """A named policy that had a process for each seat. A copy that had not played yet is as the first one."""
    if original and not packed:
        return original
    old, (*_, file, argument_files, sha256, _) = source.entry, source.facts
    entry = Entry(old.named, old.name, old.device, old.around, [0] * 3, old.working_folder, old.import_path)
    facts = {"file": file, "files": source.files[0], "argument_files": argument_files, "argument_sha256": sha256}
    older = old.packed_player and _Later(pickle.loads, old.packed_player)
    return _named(
        entry, facts | {"sha256": entry.sha256(facts)}, _Later(_player_of_a_host, packed) if packed else older
    )


def _player_of_a_host(packed: bytes) -> Any:
    path, wrapper = pickle.loads(packed)
    sys.path += path
    return wrapper.player


class _Later:
    """A call that is made when this is unpickled, which is in the policy's process."""

    def __init__(self, function: Any, packed: bytes) -> None:
        self._call = function, (packed,)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._call


def _named(entry: Any, facts: dict[str, Any], player: Any) -> Any:
    """A player that could not be pickled is loaded again."""
    packed = pickle.dumps(([], entry.named.module_name, pickle.dumps(([player], {}, {})))) if player else None
    (loaded := Loaded(entry, facts | {"by_seat": False} if player else None, packed)).started()
    if not player and not facts["files"].items() <= loaded.facts["files"].items():
        raise ValueError(f"the policy {entry.name} could not be pickled, and its files have changed")
    return NamedPolicy(loaded)
