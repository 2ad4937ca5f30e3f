"""The lambda-returns of TD: what each decision of a block of games should have been valued at."""

import numpy as np

from gnak_env.engine import Array, kernel


def lambda_returns(players: Array, chances: Array, outcomes: Array, decays: Array | float) -> Array:
    """`players` says whose each decision was, as an index into the flat `outcomes`. An unfinished game has NaN."""
    returns = np.empty_like(chances)
    _go_back(players, chances, outcomes.flatten(), np.full_like(chances, decays), returns)
    return returns


@kernel
def _go_back(players: Array, chances: Array, returns: Array, decays: Array, targets: Array) -> None:
    """Along each seat's own run of decisions. `returns` starts as each seat's outcome."""
    for decision in range(len(players) - 1, -1, -1):
        player, decay = players[decision], decays[decision]
        if np.isnan(returns[player]):  # the game was left unfinished, so this one learns nothing
            returns[player] = chances[decision]
        targets[decision] = returns[player]
        returns[player] = (1 - decay) * chances[decision] + decay * returns[player]
