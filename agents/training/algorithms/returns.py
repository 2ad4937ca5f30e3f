"""The lambda-returns: what each decision of a roll-out should have been valued at."""

import numpy as np

from gnak_env.engine import Array, inline_kernel, kernel
from gnak_env.engine.state import NUM_SEATS

_ACROSS_A_DEAL = 0.5  # the lambda of a position between hands


def lambda_returns(
    players: Array, chances: Array, outcomes: Array, decays: Array | float, ends_hand: Array | bool = False
) -> Array:
    """`players` says whose each decision was, as an index into the flat `outcomes`. A game that goes on has NaN.

    A seat's last decision in such a game has nothing after it, so its return is NaN too. At a decision that
    `ends_hand`, the returns of a game's four seats meet: see between_hands.py.
    """
    targets, ends = np.empty_like(chances), np.full(len(chances), ends_hand)
    _go_back(players, chances, outcomes.flatten(), np.full_like(chances, decays), ends, targets)
    return targets


@kernel
def _go_back(players: Array, chances: Array, returns: Array, decays: Array, ends_hand: Array, targets: Array) -> None:
    """Along each seat's own run of decisions. `returns` starts as each seat's outcome."""
    for decision in range(len(players) - 1, -1, -1):
        player, chance, decay = players[decision], chances[decision], decays[decision]
        if ends_hand[decision]:
            seat = player % NUM_SEATS
            table = returns[player - seat : player - seat + NUM_SEATS]
            targets[decision] = _mean_return(table, seat)
            shared = _blend(chance, targets[decision], _ACROSS_A_DEAL)
            for other in range(NUM_SEATS):
                table[other] = _as_seen_by(other, seat, shared)
        else:
            targets[decision] = returns[player]
            returns[player] = _blend(chance, targets[decision], decay)


@inline_kernel
def _blend(chance: float, later: float, decay: float) -> float:
    return chance if np.isnan(later) else (1 - decay) * chance + decay * later


@inline_kernel
def _mean_return(table: Array, seat: int) -> float:
    total, known = 0.0, 0
    for other in range(NUM_SEATS):
        if not np.isnan(table[other]):
            total, known = total + _as_seen_by(seat, other, table[other]), known + 1
    return total / known if known else np.nan


@inline_kernel
def _as_seen_by(seat: int, owner: int, chance: float) -> float:
    return chance if (seat - owner) % 2 == 0 else 1 - chance
