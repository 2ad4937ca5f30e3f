"""Partners that differ on purpose. Each name is frozen, as the built-in policies are.

Each is the champion, with a habit in what it gives, a reading of the card that it gets, a taste for eating, and noise.
"""

from typing import NamedTuple

import numpy as np

from agents.policies.base import ScoringPolicy, digest_of
from agents.policies.network import NetworkPolicy
from agents.policies.whole_turn import best_by_action, turns_within
from gnak_env import CARDS, Rules
from gnak_env.engine import Array, draw, kernel, layout
from gnak_env.engine.actions import ACTION_CARD
from gnak_env.engine.afterstates import WORTH_CHOOSING
from gnak_env.engine.state import ACE, EXCHANGING, KING, NUM_PAWNS, NUM_RANKS, NUM_SEATS, STORE
from gnak_env.results import Turns, list_turns

_HABIT = 3.0  # logits: more than nearly any difference that the champion sees between two turns


class Style(NamedTuple):
    gives: str = ""  # ranks that it prefers to give
    signals: bool = False  # it gives those only while it holds an A or a K, and other ranks otherwise
    waits_on: str = ""  # ranks that it takes for a request to hold back, when it is given one
    aggression: float = 0.0  # logits for each of the opponents' pawns that a turn eats
    noise: float = 0.0  # in logits


STYLES = {
    # For training.
    "partner-timid": Style(gives="2 3 5", waits_on="2 3 5 6", aggression=-0.2),
    "partner-formal": Style(gives="2 6 8 10 Q", signals=True, waits_on="8 10 Q K"),
    # For testing, in suite v1.
    "partner-wary": Style(gives="3 5 7 9", signals=True, waits_on="3 5 7 9 J"),
    "partner-fierce": Style(gives="7 J", waits_on="6 8 9 10", aggression=0.3),
    "partner-novice": Style(gives="8 9 10 Q", waits_on="A J 7 -4", noise=0.1),
}


def _ranks(names: str) -> Array:
    return np.isin(CARDS, names.split())


class Partner(ScoringPolicy):
    games_at_once = 512

    def __init__(self, name: str, champion: NetworkPolicy, seed: int = 0) -> None:
        super().__init__(seed)
        self.name, self._style, self._champion = name, STYLES[name], champion
        self.sha256, self.files = digest_of(name, champion.sha256), champion.files
        champion.name = name  # for its refusals
        self._gives, self._waits_on = _ranks(self._style.gives), _ranks(self._style.waits_on)

    def check_rules(self, rules: Rules) -> None:
        self._champion.check_rules(rules)

    def _score(self, observations: Array, seeds: Array, scores: Array) -> None:
        scores[:] = self._scores_of(observations, seeds, list_turns(observations, WORTH_CHOOSING))

    def _scores_within(self, observations: Array, seeds: Array, allowed: Array) -> Array:
        return self._scores_of(observations, seeds, turns_within(observations, allowed))

    def _scores_of(self, observations: Array, seeds: Array, turns: Turns) -> Array:
        logits, noise = self._champion.logits(observations, turns), np.empty(len(turns.rows))
        _draw_noise(seeds, turns.rows, turns.actions, noise)
        liking = logits + self._style.noise * noise + self._habits(observations, turns)
        return best_by_action(len(observations), turns, liking)

    def _habits(self, observations: Array, turns: Turns) -> Array:
        style, seen, cards = self._style, observations[:, : layout.TRACK][turns.rows], ACTION_CARD[turns.actions]
        has_entry_card = seen[:, layout.HAND + ACE] + seen[:, layout.HAND + KING] > 0
        as_gift = self._gives[cards] == (has_entry_card | (not style.signals))

        received = seen[:, layout.RECEIVED : layout.RECEIVED + NUM_RANKS]
        before = seen[:, layout.PAWNS : layout.PAWNS + NUM_SEATS * NUM_PAWNS].reshape(-1, NUM_SEATS, NUM_PAWNS)
        after = turns.afterstates["pawns"]
        eaten = (after[:, 1::2] == STORE).sum(axis=(1, 2)) - (before[:, 1::2] == STORE).sum(axis=(1, 2))
        stir = np.abs((after[:, ::2] - before[:, ::2]).sum(axis=(1, 2))) / NUM_RANKS  # of its team's progress
        in_play = style.aggression * eaten - _HABIT * stir * (received @ self._waits_on)
        return np.where(seen[:, layout.PHASE] == EXCHANGING, _HABIT * as_gift, in_play)


@kernel
def _draw_noise(seeds: Array, rows: Array, actions: Array, noise: Array) -> None:
    """Gumbel noise, for each action."""
    for turn in range(len(rows)):
        uniform = ((draw(seeds[rows[turn]], actions[turn]) >> np.uint64(11)) + 0.5) / 2**53
        noise[turn] = -np.log(-np.log(uniform))
