"""The `greedy` policy: one move ahead."""

import numpy as np

from agents.encoding.progress import ENTERED_BONUS, leads, needs_entry, team_lead
from agents.policies.base import ScoringPolicy
from agents.policies.whole_turn import best_by_action
from gnak_env import CARDS
from gnak_env.engine import (
    STATE,
    Array,
    State,
    apply_action,
    count_legal,
    inline_kernel,
    kernel,
    layout,
    nth_legal,
    recall,
    scratch_copy,
)
from gnak_env.engine.actions import ACTION_CARD, SHARE, SWITCH, is_entry_card
from gnak_env.engine.afterstates import BY_ACTION
from gnak_env.engine.state import ACE, EXCHANGING, KING, PLAYING, SEVEN, partner_of
from gnak_env.results import list_turns, views_of

# What it costs, in squares, to let go of a card.
KEEP_WORTH = np.array([{"A": 8, "K": 7, "J": 6, "-4": 6, "7": 5}.get(card, 0) for card in CARDS])


class GreedyPolicy(ScoringPolicy):
    """Makes the move that most raises its team's lead, and keeps its strong cards if it can."""

    name = "greedy"

    def _score(self, observations: Array, seeds: Array, scores: Array) -> None:
        _score_moves(observations, np.empty(1, STATE), scores)

    def _rate(self, observations: Array, seeds: Array) -> Array:
        """It plays a 7 a share at a time, and may miss the best one. A share is rated by the best all the same."""
        ratings, turns = self.scores(observations, seeds).astype(np.float64), list_turns(observations, BY_ACTION)
        gains = leads(views_of(turns.afterstates, observations.shape[1])) - leads(observations)[turns.rows]
        costs = KEEP_WORTH[SEVEN] * (observations[turns.rows, layout.PHASE] == PLAYING)
        ratings[:, SHARE:SWITCH] = best_by_action(len(observations), turns, gains - costs)[:, SHARE:SWITCH]
        return ratings


@kernel
def _score_moves(observations: Array, scratch: Array, scores: Array) -> None:
    game, seat = scratch[0], 0
    for row in range(len(observations)):
        recall(observations[row], seat, game)
        if count_legal(game) == 1:
            scores[row, nth_legal(game, 0)] = 0
            continue
        lead = team_lead(game, seat)
        for index in range(count_legal(game)):
            action = nth_legal(game, index)
            card = ACTION_CARD[action]
            if game.phase == EXCHANGING:
                scores[row, action] = _gift_score(game, seat, card)
                continue
            result = scratch_copy(game)
            apply_action(result, action)
            # The steps left of a 7 will still be walked.
            gain = team_lead(result, seat) - lead + result.steps_left
            scores[row, action] = gain - (KEEP_WORTH[card] if game.phase == PLAYING and card >= 0 else 0)


@inline_kernel
def _gift_score(game: State, seat: int, card: int) -> int:
    """An entry card if the partner needs one and it can be spared, else the weakest card."""
    can_spare = game.hands[seat, ACE] + game.hands[seat, KING] > 1 or not needs_entry(game, seat)
    is_wanted = is_entry_card(card) and can_spare and needs_entry(game, partner_of(seat))
    return ENTERED_BONUS * is_wanted - KEEP_WORTH[card]
