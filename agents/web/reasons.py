"""Why a card or a pawn cannot be played.

The engine says what is legal, and finds what is in the way: it is asked again with that thing taken off the board.
Where nothing is in the way, the place of the pawn is all that is left to blame.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gnak_env import SEATS, Game, Move
from gnak_env.engine import loops
from gnak_env.engine.actions import ACTION_CARD, ACTION_PAWN, IDLE_SWITCH
from gnak_env.engine.board import plays_for
from gnak_env.engine.state import SPLITTING, copy_of
from gnak_env.formats.places import LANE_PLACES, Place, entry_square, progress_at
from gnak_env.game import game_at, states_of
from gnak_env.render.scene import partner_of
from gnak_env.rules import CARDS

WORDS = {
    "in store": "A pawn in store can only enter, which takes an A or a K.",
    "entry taken": "No pawn can enter until {entrants} has moved.",
    "blocked": "{pawns} cannot pass or land on {entrants}.",
    "blocked lap": "{pawns} cannot end this move in the lane, nor pass or land on {entrants}.",
    "no room": "{pawns} cannot go that far in the lane.",
    "backward in lane": "A pawn in its lane never moves backward.",
    "had share": "{pawns} cannot take a second share of this 7.",
    "rest unplayable": "{pawns} cannot take a share that leaves the rest of the 7 playable.",
    "rest blocked": "{pawns} cannot take a share that leaves the rest of the 7 playable, because of {entrants}.",
    "off the track": "A J switches only pawns on the track.",
    "no opponent": "No opponent has a pawn on the track to switch with.",
    "only entrants": "The opponents have only entrants on the track, and a J cannot take those.",
    "entrant": "A J cannot take an opponent's entrant.",
    "partner's": "A J switches only with an opponent's pawn.",
    "not yours": "That pawn is not one that you move.",
}


class Reason(NamedTuple):
    cause: str  # a key of WORDS
    entrants: tuple[int, ...] = ()  # the squares of those that are in the way


def owner_to_move(game: Game) -> str:
    """Whose pawns the seat to move plays."""
    return SEATS[plays_for(states_of(game)[0], SEATS.index(str(game.to_move)))]


def why_not(game: Game, card: str, seat: str, place: Place) -> Reason | None:
    """Why the seat to move cannot play a card that it holds on `seat`'s pawn at this place. None if it can."""
    if seat != owner_to_move(game):
        return _why_not_another_seats(card, seat == partner_of(owner_to_move(game)), place)
    state = states_of(game)[0]
    pawn = _Pawn(SEATS.index(seat), progress_at(state, SEATS.index(seat), place))
    if _actions(game, card, pawn):
        return None
    if place != "store" and pawn.progress in state["shared"]:
        return Reason("had share")
    if card == "7" and _actions(one_step := _what_if(game, last_step=True), card, pawn):
        entrants, _ = _entrants_in_the_way(game, card, pawn)
        return Reason("rest blocked" if entrants else "rest unplayable", entrants)
    entrants, moves = _entrants_in_the_way(one_step if card == "7" else game, card, pawn)
    if entrants and card == "J":
        return Reason("only entrants")
    if entrants:
        is_lap = all(move.extra_lap for move in moves)
        return Reason("entry taken" if place == "store" else "blocked lap" if is_lap else "blocked", entrants)
    if place == "store":
        return Reason("in store")
    if place in LANE_PLACES:
        return Reason({"J": "off the track", "-4": "backward in lane"}.get(card, "no room"))
    return Reason("no opponent")  # on a track with no entrant, only a J can lack a move


def in_words(reasons: Iterable[tuple[Place, Reason]]) -> str:
    """One sentence for all the pawns that have the same reason."""
    places: dict[Reason, list[Place]] = defaultdict(list)
    for place, reason in reasons:
        places[reason].append("the entry" if place == "entrant" else place)
    return " ".join(
        WORDS[reason.cause].format(pawns=_those("The pawn", held), entrants=_those("the entrant", reason.entrants))
        for reason, held in places.items()
    )


def _those(noun: str, places: Sequence[Place]) -> str:
    *others, last = [*map(str, places)] or [""]
    return f"{noun}s on {', '.join(others)} and {last}" if others else f"{noun} on {last}"


def _why_not_another_seats(card: str, is_partners: bool, place: Place) -> Reason:
    if card != "J":
        return Reason("not yours")
    if is_partners:
        return Reason("partner's")
    return Reason("entrant" if place == "entrant" else "not yours" if isinstance(place, int) else "off the track")


class _Pawn(NamedTuple):
    seat: int
    progress: int


def _actions(game: Game, card: str, pawn: _Pawn) -> list[int]:
    pawns = states_of(game)[0]["pawns"][pawn.seat]
    with_card = (each for each in game.legal_actions() if ACTION_CARD[each] == CARDS.index(card))
    return [action for action in with_card if action != IDLE_SWITCH and pawns[ACTION_PAWN[action]] == pawn.progress]


def _what_if(game: Game, ordinary: Iterable[int] = (), last_step: bool = False) -> Game:
    """The game if the entrants of these seats were ordinary pawns, or if one step of a 7 were left."""
    states = copy_of(states_of(game))
    states["entrant"][0, list(ordinary)] = 0
    if last_step:
        states["phase"], states["steps_left"] = SPLITTING, 1
    loops.refresh_one(states)
    return game_at(states, game.rules)


def _entrants_in_the_way(game: Game, card: str, pawn: _Pawn) -> tuple[tuple[int, ...], list[Move]]:
    """The squares of entrants without which the pawn would have a move, none of them needless, and those moves."""
    seats = set(states_of(game)[0]["entrant"].nonzero()[0].tolist())
    if not seats or not _actions(_what_if(game, seats), card, pawn):
        return (), []
    for seat in sorted(seats):
        if _actions(_what_if(game, seats - {seat}), card, pawn):
            seats.remove(seat)
    freed = _what_if(game, seats)
    squares = tuple(entry_square(game.rules.track_length, seat) for seat in sorted(seats))
    return squares, [freed.preview(action) for action in _actions(freed, card, pawn)]
