"""`--init`: a new network that starts from whatever weights of a trained one fit it."""

import inspect
import sys
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agents.loading.names import NETWORKS, is_built_in
from agents.network.dense_design import DENSE
from agents.network.design import Weights
from agents.network.files import MAX_WEIGHTS_BYTES, Stored, load_tensors, weights_file
from agents.network.gated.design import FeatureDesign
from agents.network.modules.design import ModuleDesign
from agents.policies.network import BOARD_OPTIONS, NetworkPolicy
from agents.storage.runs import fact_of, run_of, warn_if_hidden, warn_if_unfinished
from agents.training.defaults import DISTILLED_WITH
from agents.training.settings import Settings

_OPTIONS = (*BOARD_OPTIONS, "pawns", "exchange")
_OF_MAPPO = ("temperature", "critic", "value_weight", "entropy_bonus")  # which say what its logits have learned
_OF_DISTILLING = tuple(DISTILLED_WITH["champion-3"])


class Init(NamedTuple):
    file: Path
    stored: Stored

    @property
    def settings(self) -> dict[str, Any]:
        """As far as they are known. The weights files of earlier releases leave them to the run's folder."""
        if self.file in NETWORKS.values():
            return DISTILLED_WITH.get(self.file.stem, {})
        run = run_of(self.file)
        return ((run and fact_of(run, "settings")) or {}) | self.stored.details


def kept_with_weights(settings: Mapping[str, Any]) -> dict[str, Any]:
    """What a later run needs of these settings. Plain TD would slowly undo what was distilled from search."""
    kept = {"hide_features": hidden} if (hidden := settings.get("hide_features")) else {}
    kept |= {name: settings[name] for name in _OF_MAPPO if settings.get("algo") == "mappo"}
    is_distilled = settings.get("lookahead") and settings.get("horizon") == "hand" and _is_td_in_self_play(settings)
    return kept | {name: settings[name] for name in _OF_DISTILLING if is_distilled and name in settings}


def _is_td_in_self_play(values: Mapping[str, Any]) -> bool:
    has_other_players = values.get("opponent") or values.get("partner")
    return str(values.get("algo", "td")).strip().lower() == "td" and not has_other_players


def open_init(name: object) -> Init:
    text = str(name).strip()
    if (file := NETWORKS.get(text.lower())) is not None:
        warn_if_hidden(text)
    elif text and not is_built_in(text) and (path := Path(text).expanduser()).exists():
        file = weights_file(path).absolute()
        warn_if_unfinished(path)
    else:
        hint = ": for a network of your own, give --network FILE.py:NAME, and --init the run alone" * ("@" in text)
        raise ValueError(f"--init takes a trained network, such as champion or a run folder, not {name}{hint}")
    return Init(file, load_tensors(file, MAX_WEIGHTS_BYTES))


def carried_over(init: Init, values: Mapping[str, Any], network: Any) -> dict[str, Any]:
    """The settings of its network and its game that `values` do not override. `network` is the torch class."""
    header, carried = init.stored.network, kept_with_weights(known := init.settings)
    if known.get("algo") == "mappo":
        goes_on = str(values.get("algo", "mappo")).strip().lower() == "mappo"
    else:
        goes_on = _is_td_in_self_play(values) and values.get("lookahead", True)
    carried = {name: value for name, value in carried.items() if goes_on or name not in (*_OF_DISTILLING, *_OF_MAPPO)}
    if init.file not in NETWORKS.values():
        carried["rules"] = init.stored.rules
    if values.get("network") is None or "module" in header:
        carried["algo"] = known.get("algo", "td")  # which says what the network's outputs mean
    if values.get("network") is None and header.get("architecture") == DENSE:
        carried["architecture"] = DENSE
    carried = {name: value for name, value in carried.items() if name not in values}
    if header.get("arguments") and isinstance(given := values.get("network_args", {}), Mapping):
        arguments = {name: value for name, value in header["arguments"].items() if _takes(network, name)}
        carried["network_args"] = {**arguments, **given}
    return carried


def _takes(network: Any, keyword: str) -> bool:
    try:
        inspect.signature(network).bind_partial(**{keyword: None})
    except TypeError:
        return False
    return True


def warm_start(old: Stored, new: NetworkPolicy, settings: Settings, given: Collection[str]) -> NetworkPolicy:
    """`gated` takes the old network's design, but for the feature groups if those are given."""
    design = new.design
    if isinstance(design, ModuleDesign):
        design.check_features_of(old)
        weights, fresh = _with_fitting(old.tensors, new.weights, settings)
    else:
        was = _gated_design(old, settings, given)
        groups = [*(group for group in was.features if group != "open"), *["open"] * settings.rules.open_hands]
        design = replace(was, features=settings.features if "features" in given else tuple(groups))
        weights, fresh = _with_groups(old.tensors, was, design)

    changed = [option for option in _OPTIONS if getattr(old.rules, option) != getattr(settings.rules, option)]
    if changed or fresh:
        board = ", ".join(f"{option}={getattr(old.rules, option)}" for option in changed)
        trained = f", which was trained with {board}," if changed else ""
        but = f", but for {', '.join(fresh)}" if fresh else ""
        print(f"The weights of {settings.init}{trained} carry over{but}.", file=sys.stderr)
    return NetworkPolicy(weights, settings.rules, design)


def with_open_hands(start: NetworkPolicy, seed: int) -> NetworkPolicy:
    """A built-in network for a seat that sees all the hands, with whatever weights fit it."""
    rules, was = replace(start.rules, open_hands=True), start.design
    if isinstance(was, ModuleDesign):
        weights = (design := was.under(rules, seed)).initial_weights(seed)
        return NetworkPolicy(weights | _fitting(start.weights, weights), rules, design)
    assert isinstance(was, FeatureDesign)
    wider = replace(was, features=(*was.features, "open"))
    return NetworkPolicy(_with_groups(start.weights, was, wider)[0], rules, wider)


def _fitting(old: Weights, new: Weights) -> Weights:
    return {name: old[name] for name in new.keys() & old.keys() if new[name].shape == old[name].shape}


def _gated_design(old: Stored, settings: Settings, given: Collection[str]) -> FeatureDesign:
    if "module" in old.network:
        raise ValueError(
            f"{settings.init} has a user's network, and opening a run never runs code. If you trust that code, "
            f"name it with --network: it was {old.network['module']}"
        )
    if old.network.get("architecture") == DENSE:
        raise ValueError(f"{settings.init} has the architecture {DENSE}, and its weights fit no other")
    design = FeatureDesign.of(old.tensors, old.network)
    for name in {"hidden", "architecture"} & set(given):
        if getattr(design, name) != getattr(settings, name):
            raise ValueError(f"{settings.init} has {name} = {getattr(design, name)}, not {getattr(settings, name)}")
    return design


def _with_fitting(old: Weights, new: Weights, settings: Settings) -> tuple[Weights, list[str]]:
    if not (fitting := _fitting(old, new)):
        raise ValueError(
            f"none of the weights of {settings.init} fit the network {settings.network or settings.architecture}"
        )
    return new | fitting, sorted(new.keys() - fitting.keys())


def _with_groups(weights: Weights, old: FeatureDesign, design: FeatureDesign) -> tuple[Weights, list[str]]:
    """A feature means the same on every board. A new group starts at zero, so the network first plays as it did."""
    fresh, dense = design.initial_weights(0), {name: array for name, array in weights.items() if name != "narrow"}
    tables = {name: np.zeros_like(fresh[name]) for name in map(design.table_of, design.features)}
    for group in set(design.features) & set(old.features):
        table = design.table_of(group)
        tables[table][design.features_of(group)] = weights[table][old.features_of(group)]
    return dense | tables, [f"the group {group}" for group in design.features if group not in old.features]
