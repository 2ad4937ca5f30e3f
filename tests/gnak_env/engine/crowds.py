"""Many positions in the middle of a 7, as the engine's records."""

import numpy as np

from gnak_env import Rules
from gnak_env.engine.state import SPLITTING, blank_states

BOARDS = [Rules(length, offset) for length in range(48, 97, 4) for offset in range(1, 9)]


def splitting(rules, pawns, entrants, has_shared, steps_left):
    """Prune is to move, and `pawns` are its own and rose's. An opponent matters only by its entrant."""
    states, rows = blank_states(len(pawns), rules), np.arange(len(pawns))
    board = np.zeros((len(pawns), 4, 4), np.int64)
    board[:, ::2], board[:, 1::2, 0] = pawns, entrants[:, 1::2] * rules.gate_offset
    states["pawns"] = board = -np.sort(-board)
    states["entrant"] = entrants & (board == rules.gate_offset).any(axis=2)
    owner = 2 * (board[:, 0, 3] > rules.track_length)
    is_entrant = states["entrant"][rows, owner, None] & (board[rows, owner] == rules.gate_offset)
    states["shared"] = -np.sort(-board[rows, owner] * (has_shared & (is_entrant == 0)))
    states["phase"], states["steps_left"] = SPLITTING, steps_left

    seats, length = np.arange(4)[:, None], rules.track_length
    spots = np.where(board > length, board + 200 * seats + 200, (board + seats * length // 4) % length)
    spots = np.sort(np.where(board == 0, -1 - np.arange(16).reshape(4, 4), spots).reshape(-1, 16))
    possible = (spots[:, 1:] != spots[:, :-1]).all(axis=1)
    assert possible.mean() > 0.1
    return states[possible]


def crowded(rules, count, generator):
    """Pawns in the lanes, in store, and just before the entries and the gates."""
    length, offset = rules.track_length, rules.gate_offset
    marks = [offset, offset + length // 4, offset + length // 2, offset + 3 * length // 4, length, length // 2]
    shape = count, 2, 4
    near = (generator.choice(marks, shape) - generator.geometric(0.35, shape)) % length + 1
    lanes = generator.permuted(np.broadcast_to(length + 1 + np.arange(4), shape), axis=2)
    at_home = np.arange(4) < generator.choice([0, 1, 2, 3, 3, 3, 4], (count, 2, 1))
    pawns = np.where(at_home, lanes, near * (generator.random(shape) < 0.85))
    entrants, has_shared = generator.random((count, 4)) < 0.8, generator.random((count, 4)) < 0.15
    return splitting(rules, pawns, entrants, has_shared, generator.integers(1, 8, count))
