"""Learning from search: at some decisions of self-play, a rival of the chosen turn is played too, on the same cards.

Both lines run to the same horizon. The luck of the cards is in both, so the gap between their values is a less noisy
target than either value, and it is the gap that decides how the network plays.
"""

import numpy as np
import torch
from torch.nn.functional import huber_loss

from agents.policies.afterstate import AfterstatePolicy, win_chance
from agents.policies.play_outs import END_OF_HAND, play_out
from agents.policies.whole_turn import best_turns
from gnak_env.engine import Array
from gnak_env.engine.state import CARDS_PER_ROUND, DEALING, EXCHANGING, PLAYING
from gnak_env.results import Turns

_RIVAL_TEMPERATURE = 0.1  # in logits
_FADING_MARGIN = 0.3  # a rival this many logits behind the best turn is tried 1/e as often
_LARGE_ERROR = 0.2  # in chance of winning. Beyond it, one unlucky line pulls no harder


def draw_rivals(
    turns: Turns, scores: Array, chosen: Array, phases: Array, share: float, generator: np.random.Generator
) -> tuple[Array, Array]:
    """Which decisions get a rival, and the turns that are those rivals. Close calls in even games are the likeliest."""
    if not share or not len(chosen):
        return np.zeros(len(chosen), bool), np.zeros(0, np.int64)
    others = np.where(turns.actions == turns.actions_with(chosen)[turns.rows], -np.inf, scores)
    # A play-out ends a 7 in the best way, so the turns that begin with one action get one draw.
    moves = np.cumsum(np.r_[False, (np.diff(turns.rows) != 0) | (np.diff(turns.actions) != 0)])
    rivals = best_turns(turns.rows, others + _RIVAL_TEMPERATURE * generator.gumbel(size=moves[-1] + 1)[moves])
    chance, margin = win_chance(scores[chosen]), np.maximum(scores[chosen] - others[rivals], 0)
    has_rival = generator.random(len(chosen)) < share * 4 * chance * (1 - chance) * np.exp(-margin / _FADING_MARGIN)
    has_rival &= (phases == EXCHANGING) | (phases == PLAYING)
    return has_rival, rivals[has_rival]


def at_end_of_hand(policy: AfterstatePolicy, games: Array, states: Array, actions: Array, chances: Array) -> Array:
    """What `play_out` would give for each of the games' choices. Only the end of each hand is played again."""
    hands = (games * (1 + int(states["round"].max())) + states["round"]) * (CARDS_PER_ROUND + 1) + states["dealt"]
    hands[states["phase"] == DEALING] = -1  # they belong to no hand, and get no rival
    _, from_last, hand_of = np.unique(hands[::-1], return_index=True, return_inverse=True)
    last, hand_of = len(hands) - 1 - from_last, hand_of[::-1]
    play_out(policy, states.take(last), actions[last], ends := chances[last], END_OF_HAND)
    seats = states["to_move"]
    return np.where((seats - seats[last][hand_of]) % 2 == 0, ends[hand_of], 1 - ends[hand_of])


def gap_loss(chosen: torch.Tensor, rivals: torch.Tensor, gaps: Array) -> torch.Tensor:
    """The sum of the squared errors of the gaps between these logits' chances."""
    found = chosen.sigmoid() - rivals.sigmoid()
    return 2 * huber_loss(found, found.new_tensor(gaps), reduction="sum", delta=_LARGE_ERROR)
