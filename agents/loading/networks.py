"""From a network's name to its inputs, and to its torch module."""

import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from agents.loading.names import NETWORKS
from agents.network.dense_design import DENSE, DenseDesign
from agents.network.files import MAX_WEIGHTS_BYTES, Stored, load_tensors, weights_file
from agents.network.gated.design import FeatureDesign, check_groups
from agents.network.inputs import FeatureLayout, compact_rows, layout_of_design, scale_values, stored_layout
from agents.policies.network import BOARD_OPTIONS, NetworkPolicy, boards_of
from agents.storage.runs import warn_if_hidden, warn_if_unfinished
from gnak_env import Rules
from gnak_env.checks import is_list, shown
from gnak_env.engine import Array
from gnak_env.extras import require_extra
from gnak_env.results import check_observations

if TYPE_CHECKING:
    import torch


def features(observations: ArrayLike, network: Any = "champion") -> Array:
    """A network's inputs for `[turns, 233]` afterstates: `[turns, width] float32`, as its `feature_layout` says.

    `network` is whatever `feature_layout` takes. A run that is given by its path is read in each call.
    """
    checked = check_observations(observations, are_afterstates=True)
    boards = boards_of(checked)
    layout = feature_layout(network, boards[0] if boards and is_list(network) else None)
    reads_hands = layout.rules.open_hands or not layout.slots
    for board in boards:
        for option in (*BOARD_OPTIONS, *["open_hands"] * reads_hands):
            if (found := getattr(board, option)) != (wanted := getattr(layout.rules, option)):
                raise ValueError(
                    f"these features are for {option}={wanted}, and the observations have {option}={found}: "
                    "for the same groups under other rules, pass agents.feature_layout(network, rules)"
                )
    if not len(checked):
        return np.empty((0, layout.width), np.float32)
    return scale_values(layout, compact_rows(layout, checked).astype(np.float32))


def feature_layout(network: Any = "champion", rules: Rules | None = None) -> FeatureLayout:
    """What the rows of `features` hold. A network of your own gets such rows if this is its `feature_layout`.

    `network` is a champion's name, a run, a weights file, the loaded policy of any of these, a list of feature groups,
    a layout, or a module that has one. `rules` are by default that network's, or for a list the standard ones.
    """
    if rules is not None and not isinstance(rules, Rules):
        raise ValueError(f"rules must be a Rules, not {shown(rules)}")
    if is_list(network):
        return FeatureLayout(check_groups("the feature groups", network), rules or Rules())
    layout = getattr(network, "feature_layout", network)
    if not isinstance(layout, FeatureLayout):
        layout = _shipped_layout(name) if (name := _shipped_name(network)) else _layout_of(_open(network))
    return layout if rules in (None, layout.rules) else feature_layout([*layout.groups], rules)


def as_module(network: Any = "champion") -> "torch.nn.Module":
    """A built-in network as a new torch module, from the rows of `features` to a logit for each.

    `network` is a champion's name, a run of `gated` or `dense`, its weights file, or its loaded policy. The module is
    on the CPU, its parameters can be trained, and `torch.export` takes it. It has its own `feature_layout`.
    """
    require_extra("train", "torch")
    from agents.network.modules.built_in import DenseModule, FeatureModule

    stored = _open(network)
    if "module" in stored.network:
        raise ValueError(f"as_module is for built-in networks, and this is {stored.network['module']}, a user's own")
    if isinstance(network, str | os.PathLike) and not _shipped_name(network):
        warn_if_unfinished(_path_of(network))
    if stored.network.get("architecture") == DENSE:
        return DenseModule(DenseDesign.of(stored.tensors, stored.rules), stored.tensors).eval()
    return FeatureModule(FeatureDesign.of(stored.tensors, stored.network), stored.tensors, stored.rules).eval()


def _open(network: Any) -> Stored:
    """No user's code runs."""
    if type(network) is NetworkPolicy:
        return Stored(network.weights, network.rules, {}, network.design.header(network.weights), "")
    if isinstance(network, str | os.PathLike) and os.fspath(network).strip() and os.path.exists(_path_of(network)):
        return load_tensors(weights_file(_path_of(network)), MAX_WEIGHTS_BYTES)
    name = os.fspath(network) if isinstance(network, os.PathLike) else getattr(network, "name", network)
    hint = ", with nothing before it" * ("@" in str(name))
    raise ValueError(f"{shown(name)} is no network: give {', '.join(NETWORKS)}, a weights file or a run folder{hint}")


def _shipped_name(network: object) -> str | None:
    if not isinstance(network, str) or (name := network.strip().lower()) not in NETWORKS:
        return None
    warn_if_hidden(network.strip())
    return name


def _path_of(network: str | os.PathLike[str]) -> Path:
    name = _shipped_name(network)
    return NETWORKS[name] if name else Path(os.path.expanduser(os.fspath(network).strip()))


@cache
def _shipped_layout(name: str) -> FeatureLayout:
    return _layout_of(_open(name))


def _layout_of(stored: Stored) -> FeatureLayout:
    if "module" in stored.network or stored.network.get("architecture") == DENSE:
        return stored_layout(stored.network, stored.rules)
    return layout_of_design(FeatureDesign.of(stored.tensors, stored.network), stored.rules)
