"""Learning from search: at some decisions of self-play, a rival of the chosen turn is played too, on the same cards.

Both lines run to the seat's next choice. The luck of the cards is in both, so the gap between their values is a far
less noisy target than either value, and it is the gap that decides how the network plays.
"""

import numpy as np

from agents.policies.afterstate import win_chance
from agents.policies.whole_turn import best_turns
from gnak_env.engine import Array
from gnak_env.results import Turns

_RIVAL_TEMPERATURE = 0.1  # in logits
_FADING_MARGIN = 0.3  # a rival this many logits behind the best turn is tried 1/e as often


def gap_weight(trace_decay: float) -> float:
    """Of the gaps' squared error, against the cross-entropy of the values. It grows with the noise in those."""
    return 7 / (1 - min(trace_decay, 0.75) ** 2)


def draw_rivals(
    turns: Turns, scores: Array, chosen: Array, share: float, generator: np.random.Generator
) -> tuple[Array, Array]:
    """Which decisions get a rival, and the turns that are those rivals. Close calls in even games are the likeliest."""
    if not share:
        return np.zeros(len(chosen), bool), np.zeros(0, np.int64)
    others = np.where(turns.actions == turns.actions_with(chosen)[turns.rows], -np.inf, scores)
    rivals = best_turns(turns.rows, others + _RIVAL_TEMPERATURE * generator.gumbel(size=len(scores)))
    chance, margin = win_chance(scores[chosen]), np.maximum(scores[chosen] - others[rivals], 0)
    has_rival = generator.random(len(chosen)) < share * 4 * chance * (1 - chance) * np.exp(-margin / _FADING_MARGIN)
    return has_rival, rivals[has_rival]
