"""What a picture shows. Hidden cards are taken out here, so no drawing code can give one away."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gnak_env.checks import check_keys, shown
from gnak_env.formats.places import Place
from gnak_env.game import Game
from gnak_env.history.moves import Move
from gnak_env.render.names import short_names
from gnak_env.rules import SEATS, Rules, seat_index

_TASKS = {"deal": "to deal", "exchange": "to give a card", "play": "to play", "split": "to finish the 7"}
_LONGEST_NAME, _LONGEST_IN_A_CORNER = 80, 19


@dataclass(frozen=True)
class Scene:
    rules: Rules
    viewer: str | None  # None sees every hand
    round: int
    status: str
    dealer: str
    to_move: str | None
    players: Mapping[str, str]
    pawns: Mapping[str, Sequence[Place]]
    hands: Mapping[str, Sequence[str | None]]  # None is a card face down
    played: Mapping[str, Sequence[str]]  # in this hand
    gifts: Mapping[str, str | None]  # that wait for the exchange to end
    last: Sequence[Move]  # one move, or the shares of a 7
    move_number: int | None = None


def scene_of(
    game: Game, seat: str | None = None, last: Move | Sequence[Move] = (), players: Mapping[str, str] | None = None
) -> Scene:
    if not isinstance(game, Game):
        raise ValueError(f"a picture is drawn from a Game, not from {shown(game)}")
    moves = tuple(last) if isinstance(last, Sequence) else (last,)
    if not all(isinstance(move, Move) for move in moves):
        raise ValueError(f"last must be a Move, as game.preview(action) gives, or a list of them, not {shown(last)}")
    position = game.to_position()
    viewer = None if seat is None else SEATS[seat_index(seat)]
    watcher = whose_cards_show(game, viewer)

    def as_seen(holder: str, card: str) -> str | None:
        return card if watcher in (None, holder) else None

    gifts = position["gifts"] if game.phase == "exchange" else {}
    return Scene(
        rules=game.rules,
        viewer=viewer,
        round=position["round"],
        status=_status(game),
        dealer=position["dealer"],
        to_move=game.to_move,
        players=labels_of(check_keys("players", players or {}, SEATS), _LONGEST_IN_A_CORNER),
        pawns=position["pawns"],
        hands={name: [as_seen(name, card) for card in cards] for name, cards in position["hands"].items()},
        played=position["played"],
        gifts={name: as_seen(name, card) for name, card in gifts.items()},
        last=[Move(-1, "give", move.seat) if _is_secret(move, watcher) else move for move in moves],
    )


def whose_cards_show(game: Game, viewer: str | None) -> str | None:
    """The viewer's, or None for every seat's."""
    return None if game.rules.open_hands else viewer


def partner_of(seat: str) -> str:
    return SEATS[SEATS.index(seat) - 2]


def words_for(move: Move, viewer: str | None) -> str:
    """A move in words that the viewer may read."""
    if move.kind == "give":
        card = "a card" if _is_secret(move, viewer) else f"the {move.card}"
        return f"give {card} to {partner_of(move.seat)}"
    return str(move)


def labels_of(players: Mapping[str, object], longest: int) -> dict[str, str]:
    """By seat, the players' names as they are shown together."""
    labels = short_names(map(str, players.values()), longest)
    return {seat: printable(labels[str(player)]) for seat, player in players.items()}


def printable(name: object, longest: int = _LONGEST_NAME) -> str:
    """A name of a sane length, without the characters that XML or UTF-8 cannot hold."""
    text = str(name)
    text = text if len(text) <= longest else f"...{text[3 - longest :]}"
    return "".join(character if character.isprintable() else "?" for character in text)


def _is_secret(move: Move, viewer: str | None) -> bool:
    return move.kind == "give" and viewer not in (None, move.seat)


def _status(game: Game) -> str:
    if game.winner:
        return f"{game.winner} and {partner_of(game.winner)} win"
    return f"{game.to_move} {_TASKS[game.phase]}" if game.to_move else "cut off, no winner"
