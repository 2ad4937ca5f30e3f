"""The decisions of a roll-out that are learned from, and batches of them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from agents.training.packed_rows import PackedRows
from gnak_env.engine import Array


class Batch(NamedTuple):
    inputs: Array  # [turns, width]: those that the algorithm has kept, by decision
    decisions: Array  # [turns]: the one that each belongs to
    chosen: Array  # [decisions]: the turn that was played
    targets: dict[str, Array]  # each with a row for each decision


@dataclass
class Experience:
    inputs: PackedRows  # of the turns
    firsts: Array  # [decisions]: its first turn among those
    turns: Array  # [decisions]: how many it has
    chosen: Array  # [decisions]: the one that was played, counted from its first
    targets: dict[str, Array]

    def __len__(self) -> int:
        return len(self.firsts)

    def shuffled(self, size: int, generator: np.random.Generator) -> Array:
        """The decisions of each batch. The last is filled up from the first, since a device plans for each shape."""
        size = min(size, len(self))
        return np.resize(generator.permutation(len(self)), (-(-len(self) // size), size))

    def take(self, decisions: Array) -> Batch:
        turns = self.turns[decisions]
        starts, owners = turns.cumsum() - turns, np.arange(len(decisions)).repeat(turns)
        inputs = self.inputs.take((self.firsts[decisions] - starts)[owners] + np.arange(len(owners)))
        targets = {name: values.take(decisions, axis=0) for name, values in self.targets.items()}
        return Batch(inputs, owners, starts + self.chosen[decisions], targets)
