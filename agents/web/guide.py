"""The rules, for someone who has never seen the game."""

from gnak_env import Rules
from gnak_env.render.pieces import SPECIAL_CARDS

_POWERS = {"A": "enter,\n1 or 14", "K": "enter\nor 13", "Q": "12", "J": "switch", "7": "split\nand eat", "-4": "4 back"}
_ADVICE = {
    "J": "Pick one of your pawns, then the opponent's pawn to switch it with.",
    "7": "Split 7 steps among your pawns. The steps that one pawn takes are its share. Pick a pawn, then a square.",
    **dict.fromkeys(("A", "K"), "Pick a pawn with a blue ring: one in store to enter it, or one in play to move it."),
}


def card_face(card: str | None) -> dict[str, object]:
    power = _POWERS.get(str(card), str(card))
    power = f"forward\n{power}" if power.isdigit() else power
    advice = _ADVICE.get(str(card), "Pick a pawn with a blue ring, or a move from the list.")
    return {"card": card, "power": power, "is_special": card in SPECIAL_CARDS, "advice": advice}


def guide(rules: Rules) -> dict[str, list[tuple[str, str]]]:
    """Under each heading, terms and what they mean."""
    idle = " With no such pair, it is played to no effect." * rules.idle_switch
    gift = f"After each deal, you and your partner trade one card{' face down' * (not rules.open_hands)}."
    sections = {
        "The game": {
            "Aim": "Seats that face each other are a team. The first team with all eight pawns in their lanes wins.",
            "Turn": "Play one card. If you can play, you must. If you cannot, you discard your hand and wait.",
            **({"Gift": gift} if rules.exchange else {}),
        },
        "The cards": {
            "A": "Enters a pawn, or moves one forward by 1 or by 14.",
            "K": "Enters a pawn, or moves one forward by 13.",
            "Q": "Moves a pawn forward by 12.",
            "J": f"Switches a pawn of yours on the track with an opponent's there that is not an entrant.{idle}",
            "7": "Splits exactly seven steps forward among your pawns, which eat every pawn that they pass.",
            "-4": "Moves a pawn backward by 4.",
            "Others": "A 2, 3, 5, 6, 8, 9 or 10 moves a pawn forward by its number.",
        },
        "The words": {
            "Store": "The tray in your corner, where your pawns start.",
            "Enter": "To put a pawn from the store on your entry, the square with a ring of your colour.",
            "Entrant": "A pawn on a star. It has just entered, and nothing can pass it or land on it.",
            "Eat": "A pawn that is landed on goes back to its store, even if it is yours or your partner's.",
            "Share": "The steps of a 7 that one pawn takes. A pawn takes one share at most.",
            "Lane": "Your four home squares, after one lap clockwise. A move that does not fit in it goes on for an "
            "extra lap. Once your pawns are all home, you move your partner's.",
        },
    }
    return {heading: [*terms.items()] for heading, terms in sections.items()}  # JavaScript would sort the 7 first
