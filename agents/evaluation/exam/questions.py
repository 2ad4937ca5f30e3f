"""The exam's decisions, as the package ships them. `python -m benchmarks.exam_set` builds the file."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gnak_env import Game, Record
from gnak_env.checks import check_integer
from gnak_env.engine import Array

EXAM, DECISIONS = "v1", 2000
"""A name never changes its decisions or its prices."""
FILE = Path(__file__).with_name(f"{EXAM}.npz")
FILE_VERSION = 1


class Questions(NamedTuple):
    """A row for each decision. Each comes from a game of its own, so any first rows are a fair sample."""

    seeds: Array  # [decisions] uint64: of the game
    histories: Array  # [decisions, longest] int8: the actions that lead to the decision, then -1
    seats: Array  # [decisions] int8: the mover, as an index into SEATS
    phases: Array  # [decisions] int8: as an index into PHASES
    prices: Array  # [decisions, 127] float32: the mover's chance of winning after each action, NaN if it is illegal
    best_prices: Array  # [decisions] float32: of the best move, by play-outs that had no part in choosing it

    def game(self, row: int) -> Game:
        """The game at a decision, with its history and its hidden cards."""
        actions = self.histories[row][self.histories[row] >= 0].tolist()
        return Record(int(self.seeds[row]), actions).game_after(len(actions))

    def loss(self, row: int, action: int | None) -> float:
        """The chance of winning that an action gives up. With None, the mean over the legal actions."""
        return float(
            self.best_prices[row] - (np.nanmean(self.prices[row]) if action is None else self.prices[row, action])
        )

    def save(self, path: Path) -> None:
        np.savez_compressed(path, version=FILE_VERSION, **self._asdict())


@functools.cache
def read_questions(path: Path) -> Questions:
    with np.load(path) as stored:
        return Questions(*(stored[name] for name in Questions._fields))


def first_questions(decisions: int) -> Questions:
    count = check_integer("decisions", decisions, 1, DECISIONS)
    return Questions(*(column[:count] for column in read_questions(FILE)))
