"""The decisions of a roll-out that are learned from, and batches of them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gnak_env.engine import Array, kernel


class PackedRows(NamedTuple):
    entries: Array  # of all the rows, one after another
    lengths: Array
    starts: Array

    @classmethod
    def of(cls, entries: Array, lengths: Array) -> "PackedRows":
        return cls(entries, lengths, np.cumsum(lengths) - lengths)

    def take(self, rows: Array) -> Array:
        """Padded with zeros to the longest of them."""
        out = np.zeros((len(rows), self.lengths[rows].max(initial=0)), self.entries.dtype)
        _unpack(*self, rows, out)
        return out


def pack(inputs: Array, lengths: Array, rows: Array) -> tuple[Array, Array]:
    """The entries and the lengths of some rows."""
    kept = lengths[rows].astype(np.int32)
    _pack(inputs, rows, kept, entries := np.empty(kept.sum(), inputs.dtype))
    return entries, kept


@kernel
def _pack(inputs: Array, rows: Array, lengths: Array, entries: Array) -> None:
    for index in range(len(rows)):
        row = inputs[rows[index]]
        for at in range(lengths[index]):
            entries[at] = row[at]
        entries = entries[lengths[index] :]


@kernel
def _unpack(entries: Array, lengths: Array, starts: Array, rows: Array, out: Array) -> None:
    for index in range(len(rows)):
        source, target = entries[starts[rows[index]] :], out[index]
        for at in range(lengths[rows[index]]):
            target[at] = source[at]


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
