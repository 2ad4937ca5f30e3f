"""Learning from search: at some decisions of self-play, a rival of the chosen turn is played too, on the same cards.

Both lines run to the same horizon. The luck of the cards is in both, so the gap between their values is a less noisy
target than either value, and it is the gap that decides how the network plays.
"""

import numpy as np
import torch
from torch.nn.functional import huber_loss

from agents.policies.afterstate import AfterstatePolicy, win_chance
from agents.policies.play_outs import END_OF_HAND, HORIZONS, play_out
from agents.policies.whole_turn import best_turns
from agents.training.td.returns import lambda_returns
from gnak_env.engine import STATE, Array
from gnak_env.engine.state import CARDS_PER_ROUND, DEALING, EXCHANGING, NUM_SEATS, PLAYING, SPLITTING
from gnak_env.results import Turns

_RIVAL_TEMPERATURE = 0.1  # in logits
_FADING_MARGIN = 0.3  # a rival this many logits behind the best turn is tried 1/e as often
_LARGE_ERROR = 0.2  # in chance of winning. Beyond it, one unlucky line pulls no harder


class Lookahead:
    """The rivals of one block of games."""

    def __init__(self, policy: AfterstatePolicy, share: float, horizon: str) -> None:
        self._policy, self._share, self._horizon = policy, share, HORIZONS[horizon]
        self._notes: list[tuple[Array, ...]] = []
        self.states: list[Array] = []  # of every choice, which the caller adds

    def draw_rivals(
        self, turns: Turns, scores: Array, chosen: Array, phases: Array, generator: np.random.Generator
    ) -> Array:
        """The turns that are rivals of the chosen ones. Close calls in even games are the likeliest to get one."""
        others = np.where(turns.actions == turns.actions_with(chosen)[turns.rows], -np.inf, scores)
        # A play-out ends a 7 in the best way, so the turns that begin with one action get one draw.
        moves = np.cumsum(np.r_[False, (np.diff(turns.rows) != 0) | (np.diff(turns.actions) != 0)])
        rivals = best_turns(turns.rows, others + _RIVAL_TEMPERATURE * generator.gumbel(size=moves[-1] + 1)[moves])
        chance, margin = win_chance(scores[chosen]), np.maximum(scores[chosen] - others[rivals], 0)
        odds = self._share * 4 * chance * (1 - chance) * np.exp(-margin / _FADING_MARGIN)
        has_rival = (generator.random(len(chosen)) < odds) & ((phases == EXCHANGING) | (phases == PLAYING))
        rivals = rivals[has_rival]
        is_choice = np.bincount(turns.rows)[turns.rows[chosen]] > 1
        self._notes.append((is_choice, has_rival, chance, turns.actions[chosen], scores[rivals], turns.actions[rivals]))
        return rivals

    def gaps(self, players: Array, best: Array, outcomes: Array) -> tuple[Array, Array]:
        """Which choices had a rival, and how much better each came out than that. See `lambda_returns`."""
        notes = map(np.concatenate, zip(*self._notes, strict=True))
        is_choice, has_rival, chances, actions, rival_scores, rival_actions = notes
        # Left to itself, NumPy would drop the padding of the engine's records.
        states = np.concatenate(self.states, dtype=STATE)
        if self._horizon == END_OF_HAND:
            reached = at_end_of_hand(self._policy, players // NUM_SEATS, states, actions, chances)
        else:  # a rival's play-out goes past forced turns and the later shares of a 7, so this line does too
            reached = lambda_returns(players, best, outcomes, (states["phase"] == SPLITTING) | ~is_choice)
        by_rivals = win_chance(rival_scores)
        play_out(self._policy, states.take(np.flatnonzero(has_rival)), rival_actions, by_rivals, self._horizon)
        return has_rival, reached[has_rival] - by_rivals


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
