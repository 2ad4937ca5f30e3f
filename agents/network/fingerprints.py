"""Tells whether code is still the code that a run was trained with."""

import hashlib
import itertools
from collections.abc import Collection
from functools import cache

import numpy as np

from gnak_env import GameBatch, Rules, afterstates
from gnak_env.engine import Array

_MOST_FILES_TRIED = 18


def has_same_files(recorded: str | Collection[str], hashes: Collection[str]) -> bool:
    """Whether every file that a run recorded is among these. Earlier releases recorded one digest of their hashes."""
    if not isinstance(recorded, str):
        return set(recorded) <= set(hashes)
    sizes = range(len(hashes), -1, -1) if len(hashes) <= _MOST_FILES_TRIED else [len(hashes)]
    choices = (some for size in sizes for some in itertools.combinations(sorted(hashes), size))
    return any(hashlib.sha256(" ".join(some).encode()).hexdigest() == recorded for some in choices)


@cache
def probe_afterstates(rules: Rules) -> Array:
    """256 from every stage of a game. Stored runs hold their logits for these, so they never change."""
    batch, probes = GameBatch(8, seed=0, rules=rules), []
    for _ in range(32):
        for _ in range(41):
            batch.step(batch.random_actions())
        turns = afterstates(batch.observations)
        probes.append(turns.observations[np.unique(turns.rows, return_index=True)[1]])
    return np.concatenate(probes)
