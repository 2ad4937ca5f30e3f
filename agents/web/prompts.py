"""What the table says to the person who is playing."""

from typing import NamedTuple

from agents.web.reasons import owner_to_move
from gnak_env import Game
from gnak_env.render.scene import partner_of


class Prompt(NamedTuple):
    title: str
    text: str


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
            f"Pick one. After each deal, partners trade a card{' face down' * (not game.rules.open_hands)}. "
            "You get yours once all four have chosen. A pawn needs an A or a K to leave its store.",
        )
    if game.phase == "split":
        return Prompt(
            f"Share out the 7: {position['steps_left']} left",
            "A share is the steps that one pawn takes. Each takes one at most, and eats all that it passes, yours too.",
        )
    if game.preview(game.legal_actions()[0]).kind == "discard":
        return Prompt("No card can be played", "Discard your whole hand: you are out until the next deal.")
    for_partner = f" Your pawns are all home, so you move {partner}'s." * (owner_to_move(game) != seat)
    return Prompt("Your turn", f"Pick a card.{for_partner}")


def _ending(game: Game, seat: str) -> Prompt:
    if game.winner is None:
        return Prompt("No winner", "The game was cut off after its last round.")
    has_won = game.winner in (seat, partner_of(seat))
    winners = f"{game.winner.capitalize()} and {partner_of(game.winner)}"
    return Prompt("You win!" if has_won else "You lose", f"{winners} have all eight pawns home.")
