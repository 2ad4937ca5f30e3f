"""The events of a batch of games, for a batch that is asked to keep them."""

import numpy as np

from gnak_env.engine import events
from gnak_env.engine.state import Array
from gnak_env.history.past import EMPTY_LOG, FROM_THE_START, Past, openings_of, with_room
from gnak_env.pickling import OwnsArrays
from gnak_env.rules import Rules

_RECENT = 256  # events: more than a log gains from one decision of a seat to its next


class Logs(OwnsArrays):
    """With `are_whole` the logs grow with their games. Otherwise new events take the place of the oldest."""

    def __init__(self, size: int, are_whole: bool) -> None:
        self.are_whole = are_whole
        self._logs, self._counts = np.zeros((size, _RECENT, events.LOG_FIELDS), np.int8), np.zeros(size, np.int64)
        self._openings = np.full(size, None, object)  # of the games that were set, and not started

    def make_whole(self) -> None:
        """Keep every event from now on. A game's history begins with the oldest event that is still there."""
        room = self._logs.shape[1]
        for game in np.flatnonzero(self._counts > room):
            self._logs[game], self._counts[game] = np.roll(self._logs[game], -self._counts[game], axis=0), room
        self.are_whole = True

    def start(self, games: Array, random_seats: int, states: Array) -> None:
        self._openings[games] = None
        events.log_starts(games, random_seats, states, self._logs, self._counts)

    def begin_here(self, games: Array, states: Array, rules: Rules) -> None:
        """For games that begin from a position."""
        self._counts[games] = 0
        for game in games.tolist():
            self._openings[game] = openings_of(states[game : game + 1], rules)

    def step(self, games: Array, actions: Array, random_seats: int, states: Array) -> None:
        self._make_room(int(self._counts.max()))
        events.log_steps(games, actions, random_seats, states, self._logs, self._counts)

    def set_past(self, game: int, past: Past) -> None:
        self._make_room(past.length)
        kept = min(past.length, self._logs.shape[1])
        self._logs[game, :kept], self._counts[game] = past.log[past.length - kept : past.length], kept
        self._openings[game] = past.openings

    def past(self, game: int, states: Array) -> Past:
        if not self.are_whole:
            return Past(states, None)
        length = int(self._counts[game])
        log = with_room(self._logs[game], length, length) if length else EMPTY_LOG
        return Past(states, self._openings[game] or FROM_THE_START, log, length)

    def unseen(self, games: Array, seats: Array) -> Array:
        out = np.zeros((len(games), events.MOST_UNSEEN, events.NUM_FIELDS), np.int8)
        events.write_unseen(games, seats, self._logs, self._counts, out)
        return out

    def _make_room(self, count: int) -> None:
        if self.are_whole and count + _RECENT > self._logs.shape[1]:
            self._logs = with_room(self._logs, self._logs.shape[1], count + _RECENT)
