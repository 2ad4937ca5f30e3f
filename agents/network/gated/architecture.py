"""The architecture `gated`: one half of the first layer's units gates the other, and dense layers follow.

Such products let a square be worth more late in a game than early. Features of the narrow groups skip the layers: each
adds to the score a weight of its own, and one more times each of the first few gates.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from agents.encoding.groups.board import LEAD
from agents.network.design import Weights
from agents.network.gated.changes import list_changes
from agents.network.gated.layers import NUM_OUTPUTS, SCORE, depth_of, sparse
from agents.network.row_sums import (
    SLOTS,
    WIDEST,
    add_chosen_rows,
    copy_row,
    gate_slots,
    positive_slots,
    sum_rows,
    table_of,
)
from gnak_env.engine import Array, kernel, vector_kernel

_NARROW_SCALE = 0.25  # slows their learning to that of the other features, which pass through small weights


def initial_weights(num_features: int, hidden: Sequence[int], generator: np.random.Generator) -> Weights:
    """The score starts as the team's lead, so that the first games already end."""
    weights = {"sparse": generator.normal(0, 0.05, (num_features, 2 * hidden[0]))}
    weights["sparse"][:, :NUM_OUTPUTS] = 0
    weights["sparse"][LEAD, SCORE] = 0.5
    for layer, (inputs, outputs) in enumerate(zip(hidden, [*hidden[1:], NUM_OUTPUTS], strict=True)):
        spread = (2 / inputs) ** 0.5 if layer + 1 < len(hidden) else 0.01
        weights[f"dense{layer}.weight"] = generator.normal(0, spread, (outputs, inputs))
        weights[f"dense{layer}.bias"] = np.zeros(outputs)
    return weights


def forward(weights: Mapping[str, Any], features: Array, layers: ModuleType) -> Any:
    first = layers.sparse(features, weights["sparse"])
    hidden, leading = layers.gate(first), first[:, :SLOTS]
    for layer in range(depth_of(weights)):
        inputs = layers.relu(hidden) if layer else hidden
        hidden = layers.dense(inputs, weights[f"dense{layer}.weight"], weights[f"dense{layer}.bias"])
    # The first units also reach the outputs directly, which gives every feature a linear term.
    outputs = hidden  # which in training may have auxiliary ones too
    outputs[:, :NUM_OUTPUTS] += leading[:, :NUM_OUTPUTS]
    if "narrow" in weights:
        narrow = layers.sparse(features, weights["narrow"], True)
        gates = layers.relu(leading[:, 1 : narrow.shape[1]])
        outputs[:, SCORE] += _NARROW_SCALE * (narrow[:, 0] + (gates * narrow[:, 1:]).sum(1))
    return outputs


def fast_scorer(weights: Weights) -> Callable[[Array, Array], Array]:
    """`forward`'s score in compiled loops.

    The first layer is cut into slabs, with runs of SLOTS gates and the SLOTS units that they gate. One slab serves all
    the turns before the next is read, since a slab fits in the processor's cache and the layer does not.
    """
    gates, gated = (table_of(half) for half in np.split(weights["sparse"], 2, axis=1))
    runs = np.concatenate([half.reshape(len(half), -1, SLOTS) for half in (gates, gated)], 2)
    slabs = table_of(runs.reshape(len(runs), -1, math.gcd(runs[0].size, WIDEST)).swapaxes(0, 1))
    layers = [(weights[f"dense{n}.weight"].T, weights[f"dense{n}.bias"]) for n in range(depth_of(weights))]
    # All the dense layers are one table, in which each has its bias in the row before its weights.
    starts = np.cumsum([0, *(1 + SLOTS * math.ceil(len(weight) / SLOTS) for weight, _ in layers)])
    stacked = np.zeros((starts[-1], max(len(bias) for _, bias in layers)), np.float32)
    for start, (weight, bias) in zip(starts, layers, strict=False):
        stacked[start : start + 1 + len(weight), : len(bias)] = np.vstack([bias, weight])
    dense, narrow = table_of(stacked), table_of(_NARROW_SCALE * weights.get("narrow", np.zeros((0, 1))))
    zeros = np.zeros((4, max(WIDEST, dense.shape[1])), np.float32)

    def score(features: Array, rows: Array) -> Array:
        scores, hidden = np.empty(len(rows), np.float32), np.empty((len(rows), dense.shape[1]), np.float32)
        room = zeros.copy(), hidden
        narrow_sums = sparse(features, narrow, True) if len(narrow) else narrow
        _score(rows, *list_changes(features, rows, len(gates)), narrow_sums, slabs, dense, starts, *room, scores)
        return scores

    return score


@kernel
def _score(
    rows: Array, ends: Array, indices: Array, values: Array, narrow_sums: Array,
    slabs: Array, dense: Array, starts: Array,
    sums: Array, hidden: Array, scores: Array,
) -> None:  # fmt: skip
    zeros, base, other, products, runs = sums[0], sums[1], sums[2], sums[3], slabs.shape[2] // (2 * SLOTS)
    for slab in range(len(slabs)):
        for turn in range(len(rows)):
            is_first = turn == 0 or rows[turn] != rows[turn - 1]
            first = base if is_first else other
            sum_rows(first, zeros if is_first else base, slabs[slab], indices, values, ends[turn], ends[turn + 1])
            if slab == 0:
                scores[turn] = first[SCORE] + (_narrow_score(first, narrow_sums[turn]) if len(narrow_sums) else 0)
                copy_row(hidden[turn], dense[0])
            for run in range(runs):
                open_gates = gate_slots(first, run * 2 * SLOTS, products)
                add_chosen_rows(hidden[turn], dense, 1 + (slab * runs + run) * SLOTS, products, open_gates)
    for turn in range(len(rows)):
        units = hidden[turn]
        for layer in range(1, len(starts) - 1):
            copy_row(other[: len(units)], units)
            copy_row(units, dense[starts[layer]])
            for unit in range(0, starts[layer + 1] - starts[layer] - 1, SLOTS):
                add_chosen_rows(units, dense, starts[layer] + 1 + unit, other[unit:], positive_slots(other, unit))
        scores[turn] += units[SCORE]


@vector_kernel
def _narrow_score(gates: Array, sums: Array) -> float:
    score = sums[0] * (np.float32(1) - max(gates[0], np.float32(0)))
    for slot in range(SLOTS):
        score += sums[slot] * max(gates[slot], np.float32(0))
    return float(score)
