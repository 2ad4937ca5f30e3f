"""The turns open to each seat of a batch, described for the network."""

from typing import NamedTuple

import numpy as np

from agents.policies.network.features import describe
from agents.policies.network.inputs import FEATURES
from agents.policies.turns import MAX_TURNS, list_turns
from gnak_env.engine import STATE, Array, kernel, recall, run_in_slices

_LEAST_ROWS_PER_THREAD = 32
_USUAL_TURNS = 8  # a little above the mean for one decision


class Options(NamedTuple):
    """One entry for each distinct whole turn, ordered by row."""

    rows: Array  # the observation that the turn belongs to
    actions: Array  # the action that begins it
    features: Array  # of its result


def list_options(observations: Array, threads: int = 1) -> Options:
    """The options of checked observations."""
    threads = min(threads, len(observations) // _LEAST_ROWS_PER_THREAD)
    parts = run_in_slices(_list_slice, len(observations), threads, observations)
    return parts[0] if len(parts) == 1 else Options(*map(np.concatenate, zip(*parts, strict=True)))


def best_options(rows: Array, scores: Array) -> Array:
    """For each row, the option with the best score."""
    best = np.empty(rows[-1] + 1 if len(rows) else 0, np.int64)
    _find_best(rows, scores, best)
    return best


@kernel
def _find_best(rows: Array, scores: Array, best: Array) -> None:
    for option in range(len(rows)):
        row = rows[option]
        if option == 0 or row != rows[option - 1] or scores[option] > scores[best[row]]:
            best[row] = option


def _list_slice(first: int, last: int, observations: Array) -> Options:
    observations = observations[:last]
    scratch, room = np.empty(MAX_TURNS + 1, STATE), (last - first) * _USUAL_TURNS + MAX_TURNS
    options = Options(np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room, FEATURES))
    row, count = _write_options(observations, first, 0, scratch, *options)
    while row < len(observations):
        options = Options(*(np.concatenate([array, np.empty_like(array)]) for array in options))
        row, count = _write_options(observations, row, count, scratch, *options)
    return Options(*(array[:count] for array in options))


@kernel
def _write_options(
    observations: Array, row: int, count: int, scratch: Array, rows: Array, actions: Array, features: Array
) -> tuple[int, int]:
    """Go on from this row and count until the room may run out, and return how far that got."""
    game, results = scratch[0], scratch[1:]
    while row < len(observations) and count + MAX_TURNS <= len(rows):
        recall(observations[row], 0, game)
        for turn in range(list_turns(game, results, actions[count:])):
            rows[count] = row
            describe(results[turn], 0, features[count])
            count += 1
        row += 1
    return row, count
