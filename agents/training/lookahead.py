"""Learning from search: at some decisions of self-play, a rival of the chosen turn is played too, on the same cards.

Both lines run to the seat's next choice. The luck of the cards is in both, so the gap between their values is a far
less noisy target than either value, and it is the gap that decides how the network plays.
"""

from typing import NamedTuple

import numpy as np

from agents.policies.network.model import SCORE, Weights, forward, win_chance
from agents.policies.network.options import Options, best_options, list_options
from gnak_env import Rules
from gnak_env.engine import Array, kernel, layout, observe, step
from gnak_env.engine.state import NOBODY, OVER, SPLITTING, team_of

GAP_WEIGHT = 16.0  # of the gaps' squared error, against the cross-entropy of the values
_RIVAL_TEMPERATURE = 0.1  # in logits
_FADING_MARGIN = 0.3  # a rival this many logits behind the best turn is tried 1/e as often
_GAMES_AT_ONCE = 512


class Rivals(NamedTuple):
    states: Array  # the games before the turn
    actions: Array
    features: Array


def draw_rivals(
    options: Options, scores: Array, chosen: Array, states: Array, share: float, generator: np.random.Generator
) -> tuple[Array, Rivals]:
    """Which decisions get a rival, and those rivals. Close calls in even games are the likeliest."""
    if not share:
        return np.zeros(len(chosen), bool), Rivals(states[:0], options.actions[:0], options.features[:0])
    others = np.where(options.actions == options.actions[chosen][options.rows], -np.inf, scores)
    rivals = best_options(options.rows, others + _RIVAL_TEMPERATURE * generator.gumbel(size=len(scores)))
    chance, margin = win_chance(scores[chosen]), np.maximum(scores[chosen] - others[rivals], 0)
    has_rival = generator.random(len(chosen)) < share * 4 * chance * (1 - chance) * np.exp(-margin / _FADING_MARGIN)
    rivals = rivals[has_rival]
    return has_rival, Rivals(states[has_rival], options.actions[rivals], options.features.take(rivals))


def play_rivals(weights: Weights, rules: Rules, states: Array, actions: Array) -> Array:
    """Each mover's chance of winning at its next choice, after its action. The states are used up."""
    chances, seats = np.empty(len(states), np.float32), states["to_move"].copy()
    views = np.empty((_GAMES_AT_ONCE, layout.observation_size(rules)), np.int8)
    for first in range(0, len(states), _GAMES_AT_ONCE):
        playing = np.arange(first, min(first + _GAMES_AT_ONCE, len(states)))
        moves = actions[playing]
        while len(playing := playing[: _step_games(states, playing, moves, seats, chances, views)]):
            options = list_options(views[: len(playing)])
            scores = forward(weights, options.features)[:, SCORE]
            best = best_options(options.rows, scores)
            is_back = (states["to_move"][playing] == seats[playing]) & (states["phase"][playing] != SPLITTING)
            is_back &= np.bincount(options.rows) > 1
            chances[playing[is_back]] = win_chance(scores[best[is_back]])
            playing, moves = playing[~is_back], options.actions[best[~is_back]]
    return chances


@kernel
def _step_games(states: Array, playing: Array, actions: Array, seats: Array, chances: Array, views: Array) -> int:
    """Scores the games that end. Moves the others to the front of `playing`, and returns their number."""
    kept = 0
    for row in range(len(playing)):
        index = playing[row]
        game = states[index]
        step(game, actions[row])
        if game.phase == OVER:
            chances[index] = 0.5 if game.winner == NOBODY else game.winner == team_of(seats[index])
        else:
            observe(game, game.to_move, views[kept])
            playing[kept] = index
            kept += 1
    return kept
