"""Tells whether code is still the code that a run was trained with."""

from collections.abc import Collection
from functools import cache

import numpy as np

from agents.storage.upgrades import is_digest_of_some
from gnak_env import GameBatch, Rules, afterstates
from gnak_env.engine import Array


def has_same_files(recorded: str | Collection[str], hashes: Collection[str]) -> bool:
    """Whether every file that a run recorded is among these."""
    return is_digest_of_some(recorded, hashes) if isinstance(recorded, str) else set(recorded) <= set(hashes)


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
