"""All that opens an older file or pickle of this package. Only old pickles make it import any other part."""

import hashlib
import itertools
import os
from abc import ABC
from collections.abc import Collection, Iterable, Mapping
from typing import Any

OLD_NAMES = {
    "agents.commands.evaluate:evaluate": "agents.api:evaluate",
    "agents.commands.train:train": "agents.api:train",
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

BEFORE_THEY_EXISTED: dict[str, Any] = {
    "max_gradient_norm": 0,
    "features": ("board", "hand", "plan", "risk", "seen", "gifts"),
    "averaging": 0,
    "noise_weighting": 0,
    "between_hands": False,
    "dense_rate": 1,
    "damping": 1e-8,
    "weight_decay": 0,
}
"""What a stored run has if it does not name these settings."""

MARKS_OF_UNLISTED_FILES = {
    "results.csv": rb"\Arow,group,other,value,low,high,",
    "results.tex": rb"\A% Seed \d+, environment version ",
    "curves.pdf": rb"/MediaBox \[ 0 0 [\d.]+ 273\.6 \]",
    "curves.png": rb"(?s)IHDR....\x00\x00\x01\xa2.*Matplotlib",
}
"""What tells the files of a report whose page does not list them: the first lines, and the height of our pictures."""

_MOST_FILES_TRIED = 18


def upgraded_settings(saved: Mapping[str, Any]) -> dict[str, Any]:
    settings = {**BEFORE_THEY_EXISTED, **saved}
    if saved.get("network") and "network_args" not in saved:  # it was trained on whole games, so this had no effect
        settings.pop("rollout_steps", None)
    return settings


def upgraded_curve(points: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """A point that names no opponent was measured against greedy, and one with no `learned_steps` at its steps."""
    return [{"opponent": "greedy", "learned_steps": point["steps"], **point} for point in points]


def is_digest_of_some(digest: str, hashes: Collection[str]) -> bool:
    """An older run recorded one digest of its files' hashes, and may have missed some of the files."""
    sizes = range(len(hashes), -1, -1) if len(hashes) <= _MOST_FILES_TRIED else [len(hashes)]
    choices = (some for size in sizes for some in itertools.combinations(sorted(hashes), size))
    return any(hashlib.sha256(" ".join(some).encode()).hexdigest() == digest for some in choices)


class OldRecord:
    """Holds the attributes of an object whose class is gone."""

    entered = None  # pickles name this method of a workspace


class OldPolicy(ABC):  # noqa: B024
    """An object can only take a class that is laid out as its own, and `Policy` is an ABC."""


class OldLoadedPolicy(OldPolicy):
    """A named policy that ran inside the program. Each copy moves into a process, with the state that it had."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        from agents.policies.custom import CopiedPolicy

        for copy in (state["unseated"], *state["_copies"].values()):
            if loader := vars(copy).pop("reload", None):
                copy.player = _hosted(loader, copy.player, copy.files)
        _become(self, CopiedPolicy, state)


class OldModuleDesign:
    def __setstate__(self, state: dict[str, Any]) -> None:
        from agents.network.module_design import ModuleDesign

        header = {"architecture": "module", "features": ["observation"], "module": state["_name"]}
        added = {"name": state["_name"], "_header": header, "is_stateless": False, "draws_in_play": False}
        _become(self, ModuleDesign, state | added)


class OldNetworkPolicy(OldPolicy):
    def __setstate__(self, state: dict[str, Any]) -> None:
        from agents.network.design import FeatureDesign
        from agents.policies.network import NetworkPolicy

        design = FeatureDesign.of(state["weights"], {"features_version": 1})
        del state["_board"]
        _become(self, NetworkPolicy, vars(NetworkPolicy(state["weights"], state["rules"], design)) | state)


class OldPartner(OldPolicy):
    def __setstate__(self, state: dict[str, Any]) -> None:
        from agents.loading.names import Partner

        _become(self, Partner, {"_network": state.pop("_champion"), **state})


class OldSearch(OldPolicy):
    def __setstate__(self, state: dict[str, Any]) -> None:
        from agents.loading.names import Search

        search = Search(state.pop("_network"), state["_worlds"])
        _become(self, Search, vars(search) | state)


def _become(old: object, kind: type, state: Mapping[str, Any]) -> None:
    old.__class__ = kind
    vars(old).update(state)


def _hosted(loader: Any, packed_player: bytes | None, files: Mapping[Any, str]) -> Any:
    """A player that could not be pickled is loaded again."""
    from agents.loading.guest import Entry
    from agents.loading.hosted import Hosted
    from agents.policies.determinization import SearchWith

    around = SearchWith(**loader.around.keywords) if loader.around and not packed_player else None
    policy = Hosted.load(Entry(loader.named, loader.name, around, "cpu", os.getcwd(), [], packed_player), seed=0)
    if not packed_player and not files.items() <= policy.files.items():
        raise ValueError(f"the policy {loader.name} could not be pickled, and its files have changed")
    return policy
