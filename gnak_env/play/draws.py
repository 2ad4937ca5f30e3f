"""Which of several policies plays a game, as a function of the game's seed."""

from typing import Any

import numpy as np

from gnak_env.engine import Array, draw, kernel
from gnak_env.engine.chance import PLAYERS
from gnak_env.game import Game, origin_of, seed_array
from gnak_env.play.players import at_seat


def draw_indices(seeds: Array, weights: Array, purpose: int) -> Array:
    """For each game, an index in proportion to the `float64` weights. Different purposes draw independently."""
    indices = np.empty(len(seeds), np.int64)
    _draw_indices(seeds, weights, purpose, indices)
    return indices


def is_mixture(player: object) -> bool:
    """Such a player is never asked. In each game, `draw_members(seeds, seat)` picks the one of `members` that is."""
    return hasattr(player, "draw_members")


def in_game(player: Any, game: Game, seat: int) -> Any:
    """Who has the seat in this game, of a team or a mixture."""
    if not is_mixture(player := at_seat(player, seat)):
        return player
    if origin_of(game)[0].is_one_seats:
        raise ValueError(
            f"{player.name} draws a member by the game's seed, and a resampled game, such as your agent's act(game) "
            "gets, has a new one at each move: ask one of its `members`, or enter the mixture itself"
        )
    return in_game(player.members[player.draw_members(seed_array(game.seed), seat)[0]], game, seat)


@kernel
def _draw_indices(seeds: Array, weights: Array, purpose: int, indices: Array) -> None:
    total = weights.sum()
    for row in range(len(seeds)):
        left, index = total * (draw(draw(seeds[row], PLAYERS), purpose) >> np.uint64(32)) / 2**32, 0
        while left >= weights[index]:
            left, index = left - weights[index], index + 1
        indices[row] = index
