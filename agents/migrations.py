"""All that opens an older file or pickle of this package. It imports other parts only when it needs them."""

import hashlib
import itertools
import os
import pickle
import re
import sys
from abc import ABC
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

OLD_NAMES = {
    "agents.commands.evaluate:evaluate": "agents.api:evaluate",
    "agents.commands.train:train": "agents.api:train",
    "agents.loading.guest:Entry": "agents.migrations:OldRecord",
    "agents.loading.guest:Facts": "agents.migrations:OldFields",
    "agents.loading.guest:Files": "agents.migrations:OldFields",
    "agents.loading.hosted:Hosted": "agents.migrations:old_hosted",
    "agents.loading.hosted:LoadedPolicy": "agents.migrations:OldPerSeat",
    "agents.loading.hosted:Source": "agents.migrations:OldRecord",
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

BEFORE_THEY_EXISTED: dict[str, Any] = {
    "max_gradient_norm": 0,
    "features": ("board", "hand", "plan", "risk", "seen", "gifts"),
    "averaging": 0,
    "noise_weighting": 0,
    "between_hands": False,
    "dense_rate": 1,
    "damping": 1e-8,
    "weight_decay": 0,
    "turns_per_card": 0,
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
_FOLDERS = re.compile(r"[^@+]*[/\\]")


def upgraded_settings(saved: Mapping[str, Any], given: Collection[str]) -> dict[str, Any]:
    """Those of a checkpoint of version 1. Each of its two trainers for td left some unread, which now need a value."""
    settings = {**BEFORE_THEY_EXISTED, **saved}
    if saved.get("algo") == "ppo":
        return settings
    is_torch = saved.get("network") or saved.get("architecture") == "dense"
    looks_ahead = saved.get("lookahead") and not (saved.get("opponent") or saved.get("partner"))
    if (not is_torch or looks_ahead or "network_args" not in saved) and "rollout_steps" not in given:
        settings["rollout_steps"] = 384  # it played whole games, which take about as many
    unread = () if is_torch and not looks_ahead else ("max_gradient_norm", "auxiliary_weight")
    return settings | {name: 0 for name in unread if name not in given}


def upgraded_state(state: Mapping[str, Any]) -> dict[str, Any]:
    """In version 1, the weights that acted were the average too, and the policy was the only network."""
    return {re.sub("^acting/", "average/policy/", name): array for name, array in state.items()}


def is_input_of_older_run(
    role: str, origin: Mapping[str, Any], old_name: Any, name: Any, contents: list[Any], hashes: Collection[str]
) -> bool:
    """It recorded the hash of its starts, the files of its players, and nothing of `init`. So the names count too."""
    if role == "starts" and role in origin:
        return contents == [origin[role]]
    if role == "init" or not (recorded := origin.get(role)):
        return _as_texts(name) == _as_texts(old_name)
    has_files = is_digest_of_some(recorded, hashes) if isinstance(recorded, str) else {*recorded.values()} <= {*hashes}
    now, before = ([_FOLDERS.sub("", text) for text in _as_texts(each)] for each in (name, old_name))
    return has_files and now == before


def _as_texts(names: str | Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else [*(names or ())]


def partners_of_older_run(weights: Path) -> set[str]:
    """Its weights do not say whom they were trained beside, so its settings must, and those of its `init`."""
    from agents.storage.runs import fact_of, run_of

    run, seen, names = run_of(weights), set[str](), set[str]()
    while run and os.path.realpath(run) not in seen:
        seen.add(os.path.realpath(run))
        if (met := fact_of(run, "origin", "strangers_met")) is not None:  # it has been resumed since
            return names | {*met}
        for team in _as_texts(fact_of(run, "settings", "partner")):
            names |= {member.strip(" <>").lower() for member in team.split("+")}
        init = os.path.expanduser(fact_of(run, "settings", "init") or "")
        began_with = Path(fact_of(run, "origin", "folder") or ".", init)
        first = began_with if began_with.exists() else Path(init)
        run = None if not init else first if first.is_dir() else run_of(first)
    return names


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


class OldFields(tuple[Any, ...]):
    """Holds the fields of a named tuple whose class is gone."""

    def __new__(cls, *fields: Any) -> "OldFields":
        return super().__new__(cls, fields)


class OldPerSeat(OldPolicy):
    """It had a copy for each seat. Those go on, and later ones start from the one that had no seat."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        from agents.policies.custom import PerSeat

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


def _new_from(unseated: Any) -> Any:
    from gnak_env.play.players import new_for_seat

    return new_for_seat(unseated, 0)


def _hosted_in_the_program(loader: Any, copy: Any) -> Any:
    from agents.loading.named import Entry
    from agents.policies.determinization import SearchWith

    entry = Entry(loader.named, loader.name, "cpu", loader.around and SearchWith(**loader.around.keywords), [0] * 3)
    facts = {name: getattr(copy, name) for name in ("sha256", "argument_sha256", "files")}
    return _named(entry, facts, copy.player and _Later(pickle.loads, copy.player))


def old_hosted(source: Any, original: Any, packed: bytes | None) -> Any:
    """A named policy that had a process for each seat. A copy that had not played yet is as the first one."""
    from agents.loading.named import Entry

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
    from agents.loading.named import Loaded, NamedPolicy

    packed = pickle.dumps(([], entry.named.module_name, pickle.dumps(([player], {}, {})))) if player else None
    (loaded := Loaded(entry, facts | {"by_seat": False} if player else None, packed)).started()
    if not player and not facts["files"].items() <= loaded.facts["files"].items():
        raise ValueError(f"the policy {entry.name} could not be pickled, and its files have changed")
    return NamedPolicy(loaded)
