"""What the table says to the person who is playing."""

from typing import NamedTuple

from gnak_env import Game
from gnak_env.formats.places import LANE_PLACES, Place
from gnak_env.render.pieces import SPECIAL_CARDS
from gnak_env.render.scene import partner_of

_POWERS = {"A": "enter,\n1 or 14", "K": "enter\nor 13", "Q": "12", "J": "switch", "7": "split\nand eat", "-4": "4 back"}
_ADVICE = {
    "J": "Pick one of your pawns, then the opponent's pawn to switch it with.",
    "7": "Pick a pawn, then the square where its share ends.",
    **dict.fromkeys(("A", "K"), "Pick a pawn in store to enter it, or one in play to move it."),
}


class Prompt(NamedTuple):
    title: str
    text: str


def card_face(card: str | None) -> dict[str, object]:
    face = {"card": card, "power": _POWERS.get(str(card), ""), "is_special": card in SPECIAL_CARDS}
    return face | {"advice": _ADVICE.get(str(card), "Pick the pawn to move.")}


def gifts_in_words(game: Game, seat: str) -> str:
    gifts, partner = game.to_position()["gifts"], partner_of(seat)
    has_arrived = partner in gifts and (game.phase != "exchange" or game.rules.open_hands)
    given = [f"You gave {partner} the {gifts[seat]}."] if seat in gifts else []
    return " ".join([*given, *[f"{partner.capitalize()} gave you the {gifts.get(partner)}."] * has_arrived])


def prompt_for(game: Game, seat: str) -> Prompt:
    position, partner = game.to_position(), partner_of(seat)
    if game.phase == "over":
        return _ending(game, seat)
    if game.to_move != seat:
        is_out = game.phase in ("play", "split") and not position["hands"][seat]
        doing = {"deal": "is dealing", "exchange": "is choosing a card to give"}.get(game.phase, "is playing")
        return Prompt(f"{game.to_move} {doing}", "You have no cards until the next deal." if is_out else "")
    if game.phase == "deal":
        return Prompt("You deal", "A round has one hand of 5 cards and two of 4. The dealer chooses when the 5 comes.")
    if game.phase == "exchange":
        return Prompt(
            f"Give {partner} a card",
            f"After each deal, partners trade one card{' face down' * (not game.rules.open_hands)}. "
            "You get yours once all four have chosen. An A or a K lets a pawn enter.",
        )
    if game.phase == "split":
        return Prompt(
            f"Share out the 7: {position['steps_left']} left",
            "Each pawn takes one share at most, and eats all that it passes, yours too.",
        )
    has_finished = all(place in LANE_PLACES for place in position["pawns"][seat])
    if game.preview(game.legal_actions()[0]).kind == "discard":
        why = _why_stuck(position["hands"][seat], position["pawns"][partner if has_finished else seat])
        return Prompt("No card can be played", f"{why} Discard your whole hand: you are out until the next deal.")
    advice = ["Pick a card."]
    if has_finished:
        advice.append(f"Your pawns are all home, so you move {partner}'s.")
    return Prompt("Your turn", " ".join(advice))


def _why_stuck(hand: list[str], pawns: list[Place]) -> str:
    on_track = [place for place in pawns if place not in ("store", *LANE_PLACES)]
    if not on_track:
        return "There is no pawn of yours on the track, and no A or K to enter one."
    reasons = ["The J has no opponent's pawn to switch with."] * ("J" in hand)
    return " ".join([*reasons, *["An entrant blocks every move."] * (set(hand) != {"J"})])


def _ending(game: Game, seat: str) -> Prompt:
    if game.winner is None:
        return Prompt("No winner", "The game was cut off after its last round.")
    has_won = game.winner in (seat, partner_of(seat))
    winners = f"{game.winner.capitalize()} and {partner_of(game.winner)}"
    return Prompt("You win!" if has_won else "You lose", f"{winners} have all eight pawns home.")
