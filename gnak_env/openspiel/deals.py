"""A game whose cards are drawn outside the engine, a hand at a time, as OpenSpiel's chance nodes need."""

import random
from typing import NamedTuple

import numpy as np

from gnak_env.checks import check_integer
from gnak_env.engine import events, loops
from gnak_env.engine.actions import GIVE
from gnak_env.engine.seven import SEVEN_STEPS
from gnak_env.engine.state import NUM_RANKS, NUM_SEATS, copy_of, partner_of
from gnak_env.game import Game, game_at, past_of, states_of
from gnak_env.rules import Rules


def game_dealt_by(dealer: int, rules: Rules) -> Game:
    states = copy_of(states_of(Game(0, rules)))
    states["dealer"] = states["to_move"] = check_integer("the dealer", dealer, 0, NUM_SEATS - 1)
    return game_at(states, rules)


def cards_to_deal(game: Game, action: int) -> int:
    """How many cards, over all the seats, the engine would deal after this action."""
    state = states_of(game)[0]
    if state["hand_size"].tobytes().count(0) < NUM_SEATS - 1:  # the hand goes on
        return 0
    trial = game.clone()
    trial.step(action)
    return NUM_SEATS * max(int(states_of(trial)["dealt"][0]) - int(state["dealt"]), 0)


def awaiting_cards(game: Game, action: int) -> Game:
    """The game after an action that leads to a deal, before a card is dealt. It is to be looked at, and has no move."""
    states, dealt = copy_of(states_of(game)), game.clone()
    loops.apply_one(states, action)
    states["legal"] = 0
    dealt.step(action)
    past = past_of(dealt)
    length = int(np.flatnonzero(past.log[: past.length, events.KIND] == events.DEALS)[-1]) + 1
    return game_at(states, game.rules, past._replace(states=copy_of(states), length=length))


def reseeded(game: Game, seed: int) -> Game:
    """A copy in which policies draw from another seed."""
    states = copy_of(states_of(game))
    states["seed"] = seed
    return game_at(states, game.rules, past_of(game)._replace(states=copy_of(states)))


def undealt_cards(game: Game) -> list[int]:
    state = states_of(game)[0]
    return state["deck"][:, state["dealt"] :].ravel().tolist()


def stacked(game: Game, next_cards: list[int], rest: list[int]) -> Game:
    """The game with its deck in another order. The next cards are each seat's hand in turn."""
    states = copy_of(states_of(game))
    piles = [np.array(cards, np.int8).reshape(NUM_SEATS, len(cards) // NUM_SEATS) for cards in (next_cards, rest)]
    states["deck"][0, :, states["dealt"][0] :] = np.hstack(piles)
    return game_at(states, game.rules, past_of(game)._replace(states=copy_of(states)))


class _Hand(NamedTuple):
    """By seat: the cards that it had after the exchange, and the gift, where that is known."""

    cards: list[list[int]]
    gifts: dict[int, int | None]
    places: dict[int, int]  # of each gift among the actions


def deals_and_actions(game: Game, seed: int) -> tuple[int, list[list[int]], list[int]]:
    """A first dealer, each deal's cards and the actions that lead to the game. What its history hides is drawn."""
    past, state = past_of(game), states_of(game)[0]
    if any(past.openings or ()):
        raise ValueError("this game began from a position, so it has no history from the first deal on")
    rows, hands, actions, steps_left = past.log[: past.length].tolist(), list[_Hand](), list[int](), 0
    for row in rows:
        kind, seat, card = row[events.KIND], row[events.SEAT], row[events.CARD] - 1
        if kind == events.DEALS:
            hands.append(_Hand([[] for _ in range(NUM_SEATS)], {}, {}))
        elif kind == events.GIVES:
            hands[-1].gifts[seat], hands[-1].places[seat] = card if card >= 0 else None, len(actions)
        elif kind == events.RECEIVES:
            hands[-1].gifts[partner_of(seat)] = card
        elif kind >= events.DISCARDS and not steps_left:
            hands[-1].cards[seat].append(card)
        if kind == events.SHARES:
            steps_left = (steps_left or SEVEN_STEPS) - row[events.STEPS]
        if row[events.ACTION]:
            actions.append(row[events.ACTION] - 1)
    if game.phase != "deal" and hands:
        for seat, counts in enumerate(state["hands"]):
            hands[-1].cards[seat].extend(np.repeat(np.arange(NUM_RANKS), counts).tolist())
        hands[-1].gifts.update({seat: int(state["gift"][seat]) for seat in hands[-1].gifts})

    generator = random.Random(seed)
    deals = [_cards_dealt(hand, actions, generator) for hand in hands]
    return rows[0][events.SEAT] if rows else int(state["dealer"]), deals, actions


def _cards_dealt(hand: _Hand, actions: list[int], generator: random.Random) -> list[int]:
    """Undo the exchange, and write its gifts among the actions."""
    gifts = {
        seat: generator.choice(hand.cards[partner_of(seat)]) if card is None else card
        for seat, card in hand.gifts.items()
    }
    for seat, card in gifts.items():
        actions[hand.places[seat]] = GIVE + card
        hand.cards[seat].append(card)
        if len(gifts) == NUM_SEATS:
            hand.cards[partner_of(seat)].remove(card)
    return [card for cards in hand.cards for card in sorted(cards)]
