"""A seat's earlier decisions, worked out from what it has seen. A resampled game has no other record of them."""

from collections.abc import Iterator

import numpy as np

from gnak_env.engine import Array, State, copy_record, find_legal_actions, inline_kernel, kernel, loops, recall, step
from gnak_env.engine.actions import is_legal
from gnak_env.engine.events import ACTION, CARD, DISCARDS, GIVES, IS_DEALT, KIND, RECEIVES, SEAT
from gnak_env.engine.state import NUM_RANKS, NUM_SEATS, SPLITTING, STATE, blank_states, copy_of, partner_of
from gnak_env.game import Game, game_at, origin_of
from gnak_env.rules import SEATS


def earlier_decisions(game: Game, seat: int) -> Iterator[Game]:
    """The game at each of the seat's decisions before its noted actions, with only the seat's own view to be trusted.

    There are none if the game does not hold the seat's whole history, as after it was resampled for another seat.
    """
    past, _ = origin_of(game)
    if not past.length or past.openings is None:
        return
    states = blank_states(1, game.rules)
    if opening := past.openings[seat]:
        recall(np.frombuffer(bytearray(opening), np.int8), seat, states[0])
        states["no_exchange"] = past.states["no_exchange"]
    else:
        loops.start_one(states, np.zeros(1, np.uint64))
        states["dealer"] = states["to_move"] = past.log[0, SEAT]
    states["max_rounds"] = 0  # it does not know the round, and must not be cut off
    seen = past.known_to(seat, past.states)
    earlier, lengths = np.empty(seen.length, STATE), np.empty(seen.length, np.int64)
    count = _retrace(states, seen.log, seen.length, seat, earlier, lengths)
    reached, origin = (game_at(copy_of(each), game.rules) for each in (states, past.states))
    if count < 0 or not np.array_equal(reached.observe(SEATS[seat]), origin.observe(SEATS[seat])):
        return
    for index in range(count):
        then = copy_of(earlier[index : index + 1])
        yield game_at(then, game.rules, seen._replace(states=then, length=int(lengths[index])))


@kernel
def _retrace(states: Array, log: Array, length: int, seat: int, earlier: Array, lengths: Array) -> int:
    """Play the log's steps again, and keep the game and the log's length at each of the seat's. -1 if they misfit."""
    game, count, first = states[0], 0, 0
    while first < length:
        last, action = first + 1, log[first, ACTION] - 1
        while last < length and not log[last, ACTION]:
            last += 1
        if game.to_move != log[first, SEAT] or action < 0:
            return -1
        if game.to_move != seat and not game.open_hands and game.phase != SPLITTING:
            _hold_what_is_shown(game, log[first:last])
        find_legal_actions(game)
        if not is_legal(game, action):
            return -1
        if game.to_move == seat:
            copy_record(earlier[count], game)
            lengths[count] = first
            count += 1
        step(game, action)
        _take_own_cards(game, seat, log[first:last])
        first = last
    return count


@inline_kernel
def _hold_what_is_shown(game: State, events: Array) -> None:
    """The mover's hidden hand becomes the cards that it lays down. A hidden gift is logged as the lowest rank."""
    hand = game.hands[game.to_move]
    for card in range(NUM_RANKS):
        hand[card] = 0
    for index in range(len(events)):
        if (index == 0 or events[index, KIND] == DISCARDS) and (events[index, CARD] or events[index, KIND] == GIVES):
            hand[max(events[index, CARD] - 1, 0)] += 1


@inline_kernel
def _take_own_cards(game: State, seat: int, events: Array) -> None:
    """Put the cards that were truly dealt or received in the place of those that the step made up."""
    is_dealt = False
    for index in range(len(events)):
        kind, owner, card = events[index, KIND], events[index, SEAT], events[index, CARD] - 1
        if kind == IS_DEALT:
            for place in range(0 if is_dealt else NUM_SEATS * NUM_RANKS):
                game.hands[place // NUM_RANKS, place % NUM_RANKS] = 0
            game.hands[owner, card] += 1
            is_dealt = True
        elif kind == RECEIVES and owner == seat:
            game.hands[seat, game.gift[partner_of(seat)]] -= 1
            game.hands[seat, card] += 1
            game.gift[partner_of(seat)] = card
