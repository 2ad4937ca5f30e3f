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
from agents.training.algorithms.base import Choices, Notes, Rollout
from agents.training.algorithms.returns import lambda_returns
from agents.training.experience import Batch
from agents.training.trainable import Outputs
from gnak_env.engine import Array
from gnak_env.engine.state import CARDS_PER_ROUND, DEALING, EXCHANGING, NUM_SEATS, PLAYING, SPLITTING

_RIVAL_TEMPERATURE = 0.1  # in logits
_FADING_MARGIN = 0.3  # a rival this many logits behind the best turn is tried 1/e as often
_LARGE_ERROR = 0.2  # in chance of winning. Beyond it, one unlucky line pulls no harder


def draw_rivals(choices: Choices, share: float, generator: np.random.Generator) -> tuple[Array, Notes]:
    """The turns that are rivals of the chosen ones. Close calls in even games are the likeliest to get one."""
    turns, logits, chosen = choices.turns, choices.logits, choices.chosen
    states = choices.batch.states.take(choices.games)
    others = np.where(turns.actions == turns.actions_with(chosen)[turns.rows], -np.inf, logits)
    # A play-out ends a 7 in the best way, so the turns that begin with one action get one draw.
    moves = np.cumsum(np.r_[False, (np.diff(turns.rows) != 0) | (np.diff(turns.actions) != 0)])
    rivals = best_turns(turns.rows, others + _RIVAL_TEMPERATURE * generator.gumbel(size=moves[-1] + 1)[moves])
    chances, margin = win_chance(logits[chosen]), np.maximum(logits[chosen] - others[rivals], 0)
    odds = share * 4 * chances * (1 - chances) * np.exp(-margin / _FADING_MARGIN) * choices.in_self_play
    phases = states["phase"]
    has_rival = (generator.random(len(chosen)) < odds) & ((phases == EXCHANGING) | (phases == PLAYING))
    return rivals[has_rival], {
        "states": states,
        "goes_on": (phases == SPLITTING) | (np.diff(choices.firsts, append=len(logits)) == 1),
        "chances": chances,
        "actions": turns.actions[chosen],
        "has_rival": has_rival,
        "rival_chances": win_chance(logits[rivals]),
        "rival_actions": turns.actions[rivals],
    }


def gaps_to_rivals(rollout: Rollout, values: Array, policy: AfterstatePolicy, horizon: str) -> Array:
    """How much better each choice came out than its rival. NaN if it had none, or the roll-out ended too soon."""
    notes, rivals = rollout.notes, np.flatnonzero(rollout.notes["has_rival"])
    if HORIZONS[horizon] == END_OF_HAND:
        reached = at_end_of_hand(
            policy, rollout.players // NUM_SEATS, notes["states"], notes["actions"], notes["chances"]
        )
    else:  # a rival's play-out goes past forced turns and the later shares of a 7, so this line does too
        reached = lambda_returns(rollout.players, values, rollout.outcomes, notes["goes_on"])
    by_rivals, gaps = notes["rival_chances"][rivals], np.full_like(values, np.nan)
    play_out(policy, notes["states"].take(rivals), notes["rival_actions"][rivals], by_rivals, HORIZONS[horizon])
    gaps[rivals] = reached[rivals] - by_rivals
    return gaps


def at_end_of_hand(policy: AfterstatePolicy, games: Array, states: Array, actions: Array, chances: Array) -> Array:
    """What `play_out` would give for each of the games' choices. Only the end of each hand is played again."""
    hands = (games * (1 + int(states["round"].max())) + states["round"]) * (CARDS_PER_ROUND + 1) + states["dealt"]
    hands[states["phase"] == DEALING] = -1  # they belong to no hand, and get no rival
    _, from_last, hand_of = np.unique(hands[::-1], return_index=True, return_inverse=True)
    last, hand_of = len(hands) - 1 - from_last, hand_of[::-1]
    play_out(policy, states.take(last), actions[last], ends := chances[last], END_OF_HAND)
    seats = states["to_move"]
    return np.where((seats - seats[last][hand_of]) % 2 == 0, ends[hand_of], 1 - ends[hand_of])


def gap_loss(outputs: Outputs, batch: Batch) -> torch.Tensor:
    """The squared errors of the gaps between the chances of the chosen turns and their rivals, for each decision."""
    gaps = batch.targets["gaps"]
    rivals = np.setdiff1d(np.arange(len(batch.decisions)), batch.chosen, assume_unique=True)
    rivals = rivals[~np.isnan(gaps[batch.decisions[rivals]])]
    chances, decisions = outputs.logits.sigmoid(), batch.decisions[rivals]
    of_chosen = chances.index_select(0, outputs.like(batch.chosen[decisions]))
    found = of_chosen - chances.index_select(0, outputs.like(rivals))
    return 2 * huber_loss(found, outputs.like(gaps[decisions]), reduction="sum", delta=_LARGE_ERROR) / len(gaps)
