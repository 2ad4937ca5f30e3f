"""What each choice of a roll-out should have been valued at, and what became of the pawns by the end of its hand."""

from typing import NamedTuple

import numpy as np
import torch

from agents.network.device import Device
from gnak_env.engine import Array, kernel, layout
from gnak_env.engine.state import NOBODY, NUM_PAWNS, NUM_SEATS, seat_after, team_of

SQUARES_IN_A_UNIT = 48  # of the auxiliary targets

_LOST, _CUT_OFF, _WON = range(3)  # these follow the choices, as if each were one more
_UNKNOWN = -1


class Experience(NamedTuple):
    """The choices to learn from, on the device."""

    observations: torch.Tensor  # int8 [N, width]: the afterstate that was chosen
    chances: torch.Tensor  # float32 [N]: of winning, as the acting network saw its best turn
    returns: torch.Tensor  # float32 [N]: the lambda-return
    pawns_later: torch.Tensor  # int8 [N, 16]: the pawns when the hand ended, or -1 if the roll-out ended first

    def take(self, rows: torch.Tensor) -> "Experience":
        return Experience(*(field.index_select(0, rows) for field in self))  # several times as fast as field[rows]


def experience_of(
    notes: Array, observations: torch.Tensor, chances: torch.Tensor, trace_decay: float, device: Device
) -> Experience:
    """`notes` are by step and game, and the choices are in that order. A seat's last one serves only as a target."""
    count, games = len(chances), notes.shape[1]
    follower, pawns = np.arange(count + 3, dtype=np.int32), np.empty((count, NUM_SEATS * NUM_PAWNS), np.int8)
    ahead = np.full((games, NUM_SEATS), _UNKNOWN, np.int32), np.full(games, _UNKNOWN, np.int32)
    _link(notes, *ahead, follower, pawns)
    kept = np.flatnonzero(follower != np.arange(count + 3))
    outcomes = torch.arange(3, device=device.where) / 2
    returns = lambda_returns(torch.cat([chances, outcomes]), device.upload(follower), trace_decay, len(notes))
    return Experience(observations, chances, returns, device.upload(pawns)).take(device.upload(kept))


def lambda_returns(chances: torch.Tensor, follower: torch.Tensor, decay: float, longest: int) -> torch.Tensor:
    """G[i] = (1 - decay) * chances[j] + decay * G[j], where j = follower[i]. The last of a chain follows itself.

    Each pass doubles the number of followers that are summed, so a chain of 64 takes 6 passes and not 64.
    """
    summed = (1 - decay) * chances[follower]
    for _ in range(longest.bit_length()):
        summed = summed.add(summed.index_select(0, follower), alpha=decay)
        follower, decay = follower.index_select(0, follower), decay * decay
    return summed + decay * chances[follower]


def auxiliary_targets(observations: torch.Tensor, pawns_later: torch.Tensor, track_length: int) -> torch.Tensor:
    """[N, 8]: what each seat gained by the end of the hand in progress, and then what it gained in pawns home."""
    now = observations[:, layout.PAWNS : layout.PAWNS + NUM_SEATS * NUM_PAWNS].float()
    later = pawns_later.float()
    gains = (later - now) / SQUARES_IN_A_UNIT, (later > track_length).float() - (now > track_length).float()
    return torch.cat(gains, 1).unflatten(1, (-1, NUM_PAWNS)).sum(2)


@kernel
def _link(notes: Array, next_choice: Array, hand_end: Array, follower: Array, pawns: Array) -> None:
    """Backwards through time, find each choice's follower at its seat, and the step at which its hand ends."""
    choice = len(pawns)
    for step in range(len(notes) - 1, -1, -1):
        for game in range(notes.shape[1] - 1, -1, -1):
            note = notes[step, game]
            if note.ends_game:
                for seat in range(NUM_SEATS):
                    outcome = _CUT_OFF if note.winner == NOBODY else _WON if note.winner == team_of(seat) else _LOST
                    next_choice[game, seat] = len(pawns) + outcome
            if note.ends_hand:
                hand_end[game] = step
            if not note.has_choice:
                continue
            choice -= 1
            if note.is_learner and next_choice[game, note.seat] != _UNKNOWN:
                follower[choice] = next_choice[game, note.seat]
            next_choice[game, note.seat] = choice
            later = notes[hand_end[game], game].pawns
            for places in range(NUM_SEATS):
                for pawn in range(NUM_PAWNS):
                    progress = later[seat_after(note.seat, places), pawn]
                    pawns[choice, places * NUM_PAWNS + pawn] = _UNKNOWN if hand_end[game] == _UNKNOWN else progress
