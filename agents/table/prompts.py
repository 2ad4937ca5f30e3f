"""What the table says to the person who is playing."""

from typing import NamedTuple

from gnak_env import Game
from gnak_env.places import LANE_PLACES
from gnak_env.render.pieces import SPECIAL_CARDS
from gnak_env.render.scene import partner_of

_POWERS = {"A": "enter,\n1 or 14", "K": "enter\nor 13", "Q": "12", "J": "switch", "7": "split\nand eat", "-4": "4 back"}


class Prompt(NamedTuple):
    title: str
    text: str


def card_face(card: str | None) -> dict[str, object]:
    return {"card": card, "power": _POWERS.get(str(card), ""), "is_special": card in SPECIAL_CARDS}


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
            "After each deal, partners trade one card face down. You see yours once all four have chosen. "
            "An A or a K lets a pawn enter.",
        )
    if game.phase == "split":
        return Prompt(
            f"Share out the 7: {position['steps_left']} left",
            "Each pawn takes one share at most, and eats all that it passes, yours too.",
        )
    if game.preview(game.legal_actions()[0]).kind == "discard":
        return Prompt(
            "No card can be played",
            "You must lay your whole hand down, and you are out until the next deal. Only an A or a K enters a pawn.",
        )
    advice = ["Pick a card, then a pawn."]
    if partner in position["gifts"] and not position["played"][seat]:
        advice.insert(0, f"{partner.capitalize()} gave you the {position['gifts'][partner]}.")
    if all(place in LANE_PLACES for place in position["pawns"][seat]):
        advice.append(f"Your pawns are all home, so you move {partner}'s.")
    return Prompt("Your turn", " ".join(advice))


def _ending(game: Game, seat: str) -> Prompt:
    if game.winner is None:
        return Prompt("No winner", "The game was cut off after its last round.")
    has_won = game.winner in (seat, partner_of(seat))
    winners = f"{game.winner.capitalize()} and {partner_of(game.winner)}"
    return Prompt("You win!" if has_won else "You lose", f"{winners} have all eight pawns home.")
