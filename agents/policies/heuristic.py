"""The `heuristic` policy: a strong rule-based player. All its figures are in squares of progress."""

import numpy as np

from agents.encoding.card_gains import UNPLAYABLE, best_gain, best_switch_gain, play_best
from agents.encoding.card_odds import chance_in_next_hand, chance_to_hold, unseen_cards
from agents.encoding.card_reach import ranks_that_eat
from agents.encoding.progress import needs_entry, pawn_worth, team_lead
from agents.policies.whole_turn import WholeTurnPolicy
from gnak_env.engine import Array, State, inline_kernel, kernel, recall, scratch_copy
from gnak_env.engine.actions import ACTION_CARD, DEAL, LONGEST_MOVE, is_entry_card
from gnak_env.engine.board import in_lane, is_entrant, lane_limit, on_track, steps_to_entrant
from gnak_env.engine.state import (
    DEALING,
    EXCHANGING,
    JACK,
    LANE_LENGTH,
    NUM_PAWNS,
    NUM_RANKS,
    NUM_SEATS,
    STORE,
    partner_of,
    seat_after,
    team_of,
)
from gnak_env.results import Turns

# Tuned by play against greedy.
LATER_MOVE = 0.5  # a planned move counts for less than the one before it, since the board will have changed
LANE_GAP = 24.0  # for each free lane square ahead of a pawn at home: it narrows the way in for the others
IN_STORE = 28.0  # for each pawn that still needs an entry card, on top of what team_lead counts
ENTRANT = 12.0  # it cannot be eaten or switched, and a -4 takes it to the gate
BLOCKED = 6.0  # for a pawn right behind an entrant, fading with the distance
EATEN_IN_THIS_HAND, EATEN_IN_NEXT_HAND, SWITCHED = 0.8, 0.25, 0.15  # shares of the expected loss
THREAT = 0.2  # an opponent's risk, against one's own
GIFT = 0.55  # the share of a gift's gain that the partner's own cards would not have made
ENTRY_GIFT = 60.0  # for a partner who would otherwise be likely to discard
SPARE_JACK = 8.0
WIN = 10_000.0  # the rating of a turn that wins, far above any other


class HeuristicPolicy(WholeTurnPolicy):
    """Scores each whole turn by the board that it leaves, its risks, and the best order for the rest of the hand."""

    name = "heuristic"

    def _score_turns(self, observations: Array, turns: Turns) -> Array:
        scores = np.empty(len(turns.rows), np.float32)
        _score_turns(observations, turns.rows, turns.actions, turns.afterstates, scores)
        return scores

    def _ratings(self, scores: Array, wins: Array) -> Array:
        return np.where(wins, WIN, scores)


@kernel
def _score_turns(observations: Array, rows: Array, actions: Array, afterstates: Array, scores: Array) -> None:
    seat, before = 0, 0.0
    for turn in range(len(rows)):
        result, action = scratch_copy(afterstates[turn]), actions[turn]
        result.idle_switch = 0  # it was released planning as if a J needed a switch, and a name keeps its play
        if turn == 0 or rows[turn] != rows[turn - 1]:
            game = scratch_copy(result)
            recall(observations[rows[turn]], seat, game)
            before = _standing(game, seat)
        if result.phase == DEALING:
            scores[turn] = (action != DEAL) == _wants_large_hand(result, seat)
        elif result.phase == EXCHANGING:
            scores[turn] = _plan(result, seat, _standing(result, seat)) + _gift_worth(result, seat, ACTION_CARD[action])
        else:
            now = _standing(result, seat)
            scores[turn] = now - before + _plan(result, seat, now) - _risk(result, seat)


@kernel
def _standing(game: State, seat: int) -> float:
    """The team's lead, corrected for badly packed lanes, full stores and entrants."""
    standing = float(team_lead(game, seat))
    for owner in range(NUM_SEATS):
        worth = ENTRANT * game.entrant[owner]
        at_home = 0
        for pawn in range(NUM_PAWNS):
            progress = game.pawns[owner, pawn]
            at_home += in_lane(game, progress)
            worth -= IN_STORE * (progress == STORE)
            if on_track(game, progress):
                worth -= BLOCKED * max(1 - steps_to_entrant(game, owner, progress, 1) / LONGEST_MOVE, 0.0)
        if at_home:
            room = lane_limit(game, owner, STORE) - game.track_length
            worth -= LANE_GAP * (LANE_LENGTH - at_home - room)
        standing += worth if team_of(owner) == team_of(seat) else -worth
    return standing


@kernel
def _plan(game: State, seat: int, now: float) -> float:
    """What the rest of the hand adds to the standing `now`, in its best order. A playable card must be played."""
    best = -np.inf
    for card in range(NUM_RANKS):
        if game.hands[seat, card]:
            result = scratch_copy(game)
            gain = play_best(result, seat, card)
            if gain != UNPLAYABLE:
                result.hands[seat, card] -= 1
                result.hand_size[seat] -= 1
                then = _standing(result, seat)
                # Any later board is likely to offer a J some switch, so one held back keeps a worth of its own.
                change = max(gain, SPARE_JACK) if card == JACK else then - now
                best = max(best, change + (_plan(result, seat, then) if result.hand_size[seat] else 0.0))
    return 0.0 if best == -np.inf else LATER_MOVE * best


@kernel
def _risk(game: State, seat: int) -> float:
    """What the team stands to lose to the opponents' cards, less a share of what they stand to lose."""
    unseen = unseen_cards(game, seat)
    risk = 0.0
    for attacker in range(NUM_SEATS):
        # The seat's own cards are in its plan already.
        in_hand = 0.0 if attacker == seat else EATEN_IN_THIS_HAND
        loss = 0.0
        for side in range(2):
            victim = seat_after(attacker, 1 + 2 * side)
            for pawn in range(NUM_PAWNS):
                progress = game.pawns[victim, pawn]
                if on_track(game, progress) and not is_entrant(game, victim, progress):
                    ranks = ranks_that_eat(game, attacker, victim, progress)
                    chance = in_hand * chance_to_hold(game, seat, attacker, ranks, unseen)
                    chance += EATEN_IN_NEXT_HAND * chance_in_next_hand(game, ranks, unseen)
                    loss += chance * pawn_worth(game, progress)
        jack = in_hand * chance_to_hold(game, seat, attacker, 1 << JACK, unseen)
        jack += EATEN_IN_NEXT_HAND * chance_in_next_hand(game, 1 << JACK, unseen)
        loss += SWITCHED * jack * max(best_switch_gain(game, attacker), 0)
        risk += -THREAT * loss if team_of(attacker) == team_of(seat) else loss
    return risk


@inline_kernel
def _gift_worth(game: State, seat: int, card: int) -> float:
    partner = partner_of(seat)
    gain = best_gain(game, partner, card)
    lets_partner_play = is_entry_card(card) and needs_entry(game, partner)
    return GIFT * (0 if gain == UNPLAYABLE else gain) + ENTRY_GIFT * lets_partner_play


@inline_kernel
def _wants_large_hand(game: State, seat: int) -> bool:
    """The five cards are best dealt while more opponents than teammates are likely to discard them."""
    theirs = int(needs_entry(game, seat_after(seat, 1))) + int(needs_entry(game, seat_after(seat, -1)))
    return theirs > int(needs_entry(game, seat)) + int(needs_entry(game, partner_of(seat)))
