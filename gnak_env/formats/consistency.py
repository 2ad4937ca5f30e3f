"""Whether a state that was read from a position is one that the engine can play on from."""

import numpy as np

from gnak_env.engine.board import team_has_won
from gnak_env.engine.state import (
    CARDS_PER_ROUND,
    DEALING,
    EXCHANGING,
    LARGE_HAND,
    NO_CARD,
    NOBODY,
    NUM_PAWNS,
    NUM_RANKS,
    NUM_SEATS,
    NUM_SUITS,
    OVER,
    SMALL_HAND,
    SPLITTING,
    State,
    partner_of,
)
from gnak_env.formats.places import entry_square, places_of
from gnak_env.rules import CARDS, SEATS


def check_consistent(state: State) -> None:
    _check_squares(state)
    _check_end(state)
    _check_card_counts(state)
    if state["no_exchange"] and (state["phase"] == EXCHANGING or (state["gift"] != NO_CARD).any()):
        raise ValueError('with exchange=False there are no gifts, and no "exchange" phase')
    if state["phase"] == DEALING:
        _check_deal(state)
    elif state["phase"] == EXCHANGING:
        _check_exchange(state)
    else:
        _check_play(state)
    if state["phase"] != DEALING and state["dealt"] == 0:
        raise ValueError('a whole deck is left only in the "deal" phase')


def check_pawns_left(state: State, seat: int) -> None:
    """The engine can play on with more, but that is not the game that the rules name."""
    left, most = np.count_nonzero(state["pawns"][seat] <= state["track_length"]), NUM_PAWNS - state["pawns_home"]
    if left > most:
        raise ValueError(
            f"{SEATS[seat]} has {left} pawns to bring home, but the rules have pawns={most}: "
            f"list no more than {most}, and the others start at home"
        )


def _check_squares(state: State) -> None:
    owners: dict[str, str] = {}
    for seat, name in enumerate(SEATS):
        for place in places_of(state, seat):
            square = entry_square(int(state["track_length"]), seat) if place == "entrant" else place
            where = f"square {square}" if isinstance(square, int) else f"{name}'s {square}"
            if place != "store" and where in owners:
                raise ValueError(f"two pawns stand on {where}: {owners[where]}'s and {name}'s")
            owners[where] = name


def _check_end(state: State) -> None:
    winners = [SEATS[team] for team in range(2) if team_has_won(state, team)]
    if len(winners) > 1:
        raise ValueError("both teams have all their pawns home")
    if winners and state["phase"] != OVER:
        raise ValueError(f'{winners[0]}\'s team has all its pawns home, so the phase must be "over"')
    is_cut_off = state["round"] + 1 == state["max_rounds"] and not state["hand_size"].any()
    if state["phase"] == OVER and state["winner"] == NOBODY and not is_cut_off:
        raise ValueError('the phase is "over", but no team has won and the last round has not been played')


def _check_card_counts(state: State) -> None:
    face_down = state["deck"][:, state["dealt"] :].ravel()
    if state["phase"] == EXCHANGING:
        face_down = np.append(face_down, state["gift"][state["gift"] != NO_CARD])
    counts = state["seen"] + state["hands"].sum(axis=0) + np.bincount(face_down, minlength=NUM_RANKS)
    for card, count in zip(CARDS, counts, strict=True):
        if count > NUM_SUITS:
            raise ValueError(f"the position has {count} cards of rank {card}, but the deck has only {NUM_SUITS}")
    for seat, name in enumerate(SEATS):
        pending_gift = state["phase"] == EXCHANGING and state["gift"][seat] != NO_CARD
        if state["hand_size"][seat] + state["played"][seat].sum() + pending_gift > LARGE_HAND:
            raise ValueError(f"{name} holds, has played or has given more than the {LARGE_HAND} cards of a hand")


def _check_deal(state: State) -> None:
    if state["to_move"] != state["dealer"]:
        raise ValueError('in the "deal" phase the dealer is to move')
    if state["hand_size"].any() or state["played"].any() or (state["gift"] != NO_CARD).any():
        raise ValueError('in the "deal" phase there are no hands, played cards or gifts')
    if state["dealt"] not in (0, SMALL_HAND):
        left = f"{CARDS_PER_ROUND} or {CARDS_PER_ROUND - SMALL_HAND}"
        raise ValueError(f"the dealer has a choice only with {left} cards left in the deck for each seat")


def _check_exchange(state: State) -> None:
    if state["played"].any():
        raise ValueError("no card is played before the exchange is over")
    has_had_turn = True
    for places in range(1, NUM_SEATS + 1):
        seat = (int(state["dealer"]) + places) % NUM_SEATS
        has_had_turn &= seat != state["to_move"]
        if has_had_turn != (state["gift"][seat] != NO_CARD):
            raise ValueError("gifts must name the seats that come after the dealer and before to_move, and no other")
        if not has_had_turn and state["hand_size"][seat] == 0:
            raise ValueError(f"{SEATS[seat]} has no card to give")


def _check_play(state: State) -> None:
    givers = np.flatnonzero(state["gift"] != NO_CARD)
    if len(givers) not in (0, NUM_SEATS):
        raise ValueError("after the exchange, gifts must name all four seats or none")
    for seat in givers.tolist():
        card, partner = state["gift"][seat], partner_of(seat)
        if state["hands"][partner, card] + state["played"][partner, card] == 0:
            raise ValueError(f"{SEATS[seat]} gave a {CARDS[card]}, which {SEATS[partner]} neither holds nor has played")
    if state["phase"] == SPLITTING:
        if not state["legal"].any():
            raise ValueError(f"the {state['steps_left']} steps left of the 7 cannot be played")
    elif state["phase"] != OVER and state["hand_size"][state["to_move"]] == 0:
        raise ValueError(f"{SEATS[state['to_move']]} is to move but has no cards in hand")
