"""A network's inputs without their padding, which is most of a list of features."""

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
