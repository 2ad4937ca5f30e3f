"""`--init`: a new network that starts from whatever weights of a trained one fit it."""

import sys
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from agents.network.design import Design, FeatureDesign
from agents.network.layers import Weights
from agents.policies.network import BOARD_OPTIONS, NetworkPolicy
from agents.training.settings import Settings

_OPTIONS = (*BOARD_OPTIONS, "pawns", "exchange")


def warm_start(old: NetworkPolicy, design: Design, settings: Settings, given: Collection[str]) -> NetworkPolicy:
    if isinstance(design, FeatureDesign) and isinstance(old.design, FeatureDesign):
        for name in {"hidden", "architecture"} & set(given):
            if getattr(design, name) != getattr(old.design, name):
                raise ValueError(
                    f"{settings.init} has {name} = {getattr(old.design, name)}, not {getattr(design, name)}"
                )
        groups = [*(group for group in old.design.features if group != "open"), *["open"] * settings.rules.open_hands]
        design = replace(old.design, features=design.features if "features" in given else tuple(groups))
        weights, new = _with_groups(old.weights, old.design, design)
    else:
        weights = design.initial_weights(settings.seed)
        fitting = {
            name: old.weights[name]
            for name in weights.keys() & old.weights.keys()
            if weights[name].shape == old.weights[name].shape
        }
        if not fitting:
            raise ValueError(
                f"none of the weights of {settings.init} fit the network {settings.network or settings.architecture}"
            )
        weights, new = weights | fitting, sorted(weights.keys() - fitting.keys())

    changed = [option for option in _OPTIONS if getattr(old.rules, option) != getattr(settings.rules, option)]
    if changed or new:
        board = ", ".join(f"{option}={getattr(old.rules, option)}" for option in changed)
        trained = f", which was trained with {board}," if changed else ""
        but = f", but for {', '.join(new)}" if new else ""
        print(f"The weights of {settings.init}{trained} carry over{but}.", file=sys.stderr)
    return NetworkPolicy(weights, settings.rules, design)


def _with_groups(weights: Weights, old: FeatureDesign, design: FeatureDesign) -> tuple[Weights, list[str]]:
    """A feature means the same on every board. A new group starts at zero, so the network first plays as it did."""
    fresh, dense = design.initial_weights(0), {name: array for name, array in weights.items() if name != "narrow"}
    tables = {name: np.zeros_like(fresh[name]) for name in map(design.table_of, design.features)}
    for group in set(design.features) & set(old.features):
        table = design.table_of(group)
        tables[table][design.features_of(group)] = weights[table][old.features_of(group)]
    return dense | tables, [f"the group {group}" for group in design.features if group not in old.features]
