"""Lists the turns that the network must choose among, as `int8` rows for the device.

A row is an afterstate's observation, and then three columns: IS_FIRST, ACTION and NOISE.
"""

from typing import Any

import numpy as np
import torch

from agents.network.device import Device
from agents.training.rollouts.games import Games
from gnak_env.engine import STATE, Array, draw, draw_below, kernel, observe, run_in_slices
from gnak_env.engine.afterstates import CHOICES, write_afterstates

IS_FIRST, ACTION, NOISE = -3, -2, -1
"""Whether the turn is the first of its decision, the action that begins it, and Gumbel noise to explore with."""
EXTRA_COLUMNS = 3
NOISE_UNIT = 1 / 16

_GUMBEL = np.round(-np.log(-np.log((np.arange(1024) + 0.5) / 1024)) / NOISE_UNIT).astype(np.int8)  # its quantiles
_USUAL_TURNS, _TURNS_OF_A_RICH_SEVEN = 8, 256
_EXPLORING = 2**20  # the purpose that keeps the noise apart from a game's other draws


class TurnLister:
    """Each thread has a slice of the games and a buffer of its own. The rows do not depend on how many there are."""

    def __init__(self, games: Games, threads: int, device: Device) -> None:
        self._games, self._device = games, device
        self._edges = [len(games.batch) * part // threads for part in range(threads + 1)]
        self._rooms = [self._make_room(1) for _ in range(threads)]

    def _make_room(self, scale: int) -> tuple[int, torch.Tensor, Array, Array, Array, Array]:
        most, width = scale * _TURNS_OF_A_RICH_SEVEN, self._games.batch.observations.shape[1] + EXTRA_COLUMNS
        buffer = self._device.staging(scale * _USUAL_TURNS * (self._edges[1] + 1) + most, width)
        return scale, buffer, buffer.numpy(), np.empty(most, np.int64), np.empty(most, np.int64), np.zeros(most, STATE)

    def list(self, actions: Array, notes: Array) -> list[torch.Tensor]:
        """The rows, in parts. A forced turn is not listed: its action is written in `actions`."""
        return run_in_slices(self._list_part, len(self._rooms), len(self._rooms), actions, notes)

    def _list_part(self, part: int, _: int, actions: Array, notes: Array) -> torch.Tensor:
        games, (scale, buffer, *room) = self._games, self._rooms[part]
        seating = games.batch.states, games.lineup_of, games.network_plays
        arguments: Any = *self._edges[part : part + 2], games.batch.observations, *seating, *room, actions, notes
        count = _list_turns(*arguments)
        if count >= 0:
            return buffer[:count]
        self._rooms[part] = self._make_room(2 * scale)
        return self._list_part(part, _, actions, notes)


@kernel
def _list_turns(
    first: int, last: int, observations: Array, states: Array, lineup_of: Array, network_plays: Array,
    out: Array, rows: Array, turn_actions: Array, afterstates: Array, actions: Array, notes: Array,
) -> int:  # fmt: skip
    """Returns the number of rows, or -1 if they do not fit."""
    count = 0
    for index in range(first, last):
        game, turns = states[index], 0
        if network_plays[lineup_of[index], game.to_move]:
            seen, action = observations[index : index + 1], actions[index : index + 1]
            done, turns = write_afterstates(seen, 0, 0, CHOICES, rows, turn_actions, afterstates, action)
            if not done or count + turns > len(out):
                return -1
        notes[index].has_choice = turns > 0
        noise = draw(draw(game.seed, _EXPLORING), game.decisions)
        for turn in range(turns):
            row = out[count + turn]
            observe(afterstates[turn], 0, row[:-EXTRA_COLUMNS])
            row[IS_FIRST], row[ACTION] = turn == 0, turn_actions[turn]
            row[NOISE] = _GUMBEL[draw_below(noise, turn, len(_GUMBEL))]
        count += turns
    return count
