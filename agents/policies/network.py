"""The policy of a trained network."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from agents.console.shell import command_line
from agents.network.dense_design import DENSE, DenseDesign
from agents.network.design import Design, Weights
from agents.network.files import MAX_WEIGHTS_BYTES, Stored, load_tensors, save_tensors, weights_file
from agents.network.gated.design import FeatureDesign
from agents.policies.afterstate import AfterstatePolicy, win_chance
from agents.policies.whole_turn import WholeTurnPolicy
from agents.storage.runs import fact_of, locate_code, warn_if_unfinished
from gnak_env import Rules
from gnak_env.engine import STATE, Array, layout
from gnak_env.engine.afterstates import recall_afterstates
from gnak_env.extras import require_extra
from gnak_env.results import Turns, check_observations

BOARD_OPTIONS = {
    "track_length": layout.TRACK_LENGTH,
    "gate_offset": layout.GATE_OFFSET,
    "idle_switch": layout.IDLE_SWITCH_RULE,
}
"""The rules that weights depend on, and where an observation holds them."""
MORE_ON_AN_ACCELERATOR = 16
"""Batches are so many times as large there."""
_BOARD_ENTRIES = np.array([*BOARD_OPTIONS.values()])


class NetworkPolicy(AfterstatePolicy):
    """Plays the whole turn whose afterstate the network scores best. Scores are logits, as TD makes them."""

    details: Mapping[str, Any] = {}
    """What its weights file says of its training, besides the algorithm."""

    def __init__(self, weights: Weights, rules: Rules, design: Design, algo: str = "td") -> None:
        WholeTurnPolicy.__init__(self)  # as an attribute, `value` would hold the weights in a reference cycle
        self.name, self.weights, self.rules, self.design, self.algo = "network", weights, rules, design, algo
        self.is_stateless = getattr(design, "is_stateless", True)
        self.rows_at_once *= 1 if getattr(design, "device", "cpu") == "cpu" else MORE_ON_AN_ACCELERATOR
        self._width = layout.observation_size(rules)
        self._board = bytes(getattr(rules, option) for option in BOARD_OPTIONS)

    @cached_property
    def score(self) -> Callable[[Array, Array], Array]:
        """From the inputs that the design gives, and their decisions' rows, to logits."""
        return self.design.scorer(self.weights)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "score"}

    def check_rules(self, rules: Rules) -> None:
        # A feature design without the group `open` leaves open hands unread, and a user's module cannot.
        reads_hands = not isinstance(self.design, FeatureDesign) or "open" in self.design.features
        for option in (*BOARD_OPTIONS, *["open_hands"] * reads_hands):
            if getattr(rules, option) != getattr(self.rules, option):
                raise ValueError(
                    f"{self.name} was trained with {option}={getattr(self.rules, option)}, "
                    f"and cannot play with {option}={getattr(rules, option)}"
                )

    def logits(self, observations: Array, turns: Turns) -> Array:
        return self._logits(observations, turns.afterstates, turns.rows)

    _score_turns = logits

    def _ratings(self, scores: Array, wins: Array) -> Array:
        return super()._ratings(win_chance(scores), wins)

    def value(self, observations: ArrayLike) -> Array:
        checked = check_observations(observations, are_afterstates=True)
        afterstates = np.empty(len(checked), STATE)
        recall_afterstates(checked, afterstates)
        return win_chance(self._logits(checked, afterstates, np.arange(len(checked))).astype(np.float64))

    def _logits(self, observations: Array, afterstates: Array, rows: Array) -> Array:
        boards = observations.take(_BOARD_ENTRIES, axis=1)
        if boards.tobytes() != self._board * len(boards) or observations.shape[1] != self._width:
            for board in boards_of(observations):
                self.check_rules(board)
        return self.score(self.design.encode(afterstates), rows)

    def save(self, path: Path) -> None:
        details = {**self.details, "algo": self.algo}
        save_tensors(path, self.weights, self.rules, self.design.header(self.weights), details)


def boards_of(observations: Array) -> list[Rules]:
    """The rules that these observations show, as far as weights depend on them."""
    boards = observations.take(_BOARD_ENTRIES, axis=1)
    distinct = boards[:1] if (boards == boards[:1]).all() else np.unique(boards, axis=0)  # which is slow
    return [
        Rules(length, offset, bool(idle_switch), open_hands=observations.shape[1] > layout.TRACK + length)
        for length, offset, idle_switch in distinct.tolist()
    ]


def are_one_network(first: object, second: object) -> bool:
    """Whether both are built-in networks with the same weights, and so always choose alike."""
    return (
        type(first) is NetworkPolicy
        and type(second) is NetworkPolicy
        and first.is_stateless
        and (first.design, first.rules) == (second.design, second.rules)
        and all(np.array_equal(array, second.weights[name]) for name, array in first.weights.items())
    )


def check_device(device: object) -> str:
    """Its name, if torch can use it. The CPU needs no torch."""
    if (name := str(device).strip().lower()) != "cpu":
        require_extra("train", "torch")
        from agents.network.modules.device import usable_device

        usable_device(name)
    return name


def load_network(path: Path, design_of: Callable[[Stored], Design] | None = None, device: str = "cpu") -> NetworkPolicy:
    """The policy in a weights file, or in a run folder. `design_of` is for a network of the user's own."""
    stored = load_tensors(file := weights_file(path), MAX_WEIGHTS_BYTES)
    try:
        if "module" in stored.network and design_of is None:
            command = command_line(["gnak", "evaluate", f"{locate_code(str(stored.network['module']), path)}@{path}"])
            raise ValueError(
                "its network is a user's own, and opening a run never runs code. If you trust that code, name the "
                f"policy with it, as in: {command}"
            )
        design = design_of(stored) if design_of else _built_in_design(stored, device)
    except ValueError as error:
        raise ValueError(f"cannot load {file}: {error}") from None
    algo = stored.details.get("algo") or fact_of(file, "settings", "algo") or "td"
    policy = NetworkPolicy(stored.tensors, stored.rules, design, algo)
    policy.sha256, policy.files = stored.sha256, {file.absolute(): stored.sha256}
    policy.trained_rules, policy.details = (stored.rules,), stored.details
    return policy


def _built_in_design(stored: Stored, device: str) -> Design:
    """`gated` stays on the CPU, where its features are worked out."""
    if stored.network.get("architecture") != DENSE:
        return FeatureDesign.of(stored.tensors, stored.network)
    compiled = DenseDesign.of(stored.tensors, stored.rules)
    if device == "cpu":
        return compiled
    from agents.network.dense import Dense
    from agents.network.modules.design import ModuleDesign

    return ModuleDesign(Dense, compiled.header(stored.tensors), stored.rules).on(device)


def load_users_network(run: Path, network: Any, name: str, device: str, files: Collection[str] = ()) -> NetworkPolicy:
    """A run of this class, which was named so. `files` are the hashes of its code, if it was loaded by name."""
    from agents.network.modules.design import ModuleDesign

    policy = load_network(run, lambda stored: ModuleDesign.of(stored, network, name, run, files).on(device))
    warn_if_unfinished(run)
    policy.name = f"{name}@{run}"
    return policy
