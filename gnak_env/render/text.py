"""A game as plain text."""

from typing import Any

from gnak_env.formats.places import LANE_PLACES, entry_square
from gnak_env.game import Game
from gnak_env.render.scene import whose_cards_show
from gnak_env.rules import SEATS, seat_index


def render_text(game: Game, seat: str | None = None) -> str:
    """The track in four rows, then a line for each seat. With `seat`, the other hands are face down."""
    position = game.to_position()
    viewer = None if seat is None else SEATS[seat_index(seat)]
    seats = [_seat_line(position, name, whose_cards_show(game, viewer) in (None, name)) for name in SEATS]
    return "\n".join([_headline(game, position), *_track_rows(game, position), *seats])


def _headline(game: Game, position: dict[str, Any]) -> str:
    if game.phase == "over":
        state = f"{game.winner}'s team has won" if game.winner else "cut off with no winner"
    elif game.phase == "split":
        state = f"{game.to_move} to share out the rest of a 7 ({position['steps_left']} left)"
    else:
        state = f"{game.to_move} to {'give a card' if game.phase == 'exchange' else game.phase}"
    return f"Round {position['round']}, dealt by {position['dealer']}: {state}"


def _track_rows(game: Game, position: dict[str, Any]) -> list[str]:
    """A pawn is its seat's initial, a capital for an entrant. An empty gate is ^."""
    length = game.rules.track_length
    squares = ["."] * length
    for seat in range(len(SEATS)):
        squares[entry_square(length, seat) - game.rules.gate_offset] = "^"
    for seat, name in enumerate(SEATS):
        for place in position["pawns"][name]:
            if place == "entrant":
                squares[entry_square(length, seat)] = name[0].upper()
            elif isinstance(place, int):
                squares[place] = name[0]
    quarter = length // len(SEATS)
    return [f"{first:>5}  {' '.join(squares[first : first + quarter])}" for first in range(0, length, quarter)]


def _seat_line(position: dict[str, Any], name: str, shows_cards: bool) -> str:
    places = position["pawns"][name]
    lane = "".join(name[0] if place in places else "." for place in LANE_PLACES)
    cards = " ".join(card if shows_cards else "?" for card in position["hands"][name])
    return f"{name:>5}  store {places.count('store')}  home [{lane}]  hand {cards or '-'}"
