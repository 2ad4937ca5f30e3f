"""The game in words, for an agent that reads text. A prompt is written from the observation and the history alone."""

from typing import Any

import numpy as np

from gnak_env.engine.layout import observation_layout
from gnak_env.engine.state import LARGE_HAND, SMALL_HAND, STORE
from gnak_env.formats.places import entry_square, place_at
from gnak_env.game import Game
from gnak_env.play.players import seat_to_move
from gnak_env.rules import CARDS, DEFAULT_RULES, SEATS, Rules, check_rules

LAST_MOVES = 12

_ROLES = ("you", "opponent, plays next", "your partner", "opponent")
_TASKS = {
    "deal": "choose the size of the next hand",
    "exchange": "give a card to your partner",
    "play": "play a card",
    "split": "share out the rest of your 7",
}


def describe_rules(rules: Rules = DEFAULT_RULES) -> str:
    """A summary of the rules, to put before the prompts."""
    length, offset = check_rules(rules).track_length, rules.gate_offset
    entries = [entry_square(length, seat) for seat in range(len(SEATS))]
    squares = ", ".join(
        f"{seat} {entry} and {(entry - offset) % length}" for seat, entry in zip(SEATS, entries, strict=True)
    )
    at_start = (
        "All start in store" if rules.pawns == 4 else f"{4 - rules.pawns} of them start at home, and the rest in store"
    )
    exchange = "After each deal everyone gives one card to the partner, and gets the partner's once all have chosen."
    lines = [
        "Gnak Gnak is a race of two teams: prune and rose against blanc and gris. Play goes prune, blanc, rose, gris.",
        f"Each seat has 4 pawns. {at_start}. The first team with all 8 pawns home wins.",
        f"The track is a ring of the squares 0 to {length - 1}. Each seat's entry and gate are: {squares}.",
        "One step past its own gate a pawn is in its lane, home1 to home4, where it is safe and passes no other pawn.",
        "A move that passes the gate and does not fit in the lane goes on along the track, for an extra lap.",
        "A round is one deck of 52 cards, dealt as one hand of 5 cards and two of 4, in the order the dealer chooses.",
        exchange if rules.exchange else "No cards are exchanged.",
        "All hands are open." if rules.open_hands else "Hands are hidden. Played and discarded cards are face up.",
        "A: enter a pawn, or move 1 or 14. K: enter a pawn, or move 13. Q: move 12. -4: move 4 backward.",
        "2, 3, 5, 6, 8, 9, 10: move that far. J: switch one of your pawns on the track with an opponent's.",
        f"With no such pair of pawns, the J {'is played to no effect' if rules.idle_switch else 'cannot be played'}.",
        "7: share all 7 steps among your pawns, one share for each at most. A share eats every pawn that it passes.",
        "A pawn eats any pawn that it lands on, of either team. An eaten pawn goes back to its store.",
        "A pawn that has entered and not moved is an entrant: no pawn passes it or lands on it, and no opponent "
        "switches it.",
        "If you can play a card you must. If you cannot, you discard your whole hand, and wait for the next deal.",
        "Once your 4 pawns are home, you move your partner's.",
        f"After {rules.max_rounds} rounds the game is cut off, with no winner.",
    ]
    return "\n".join(lines)


def write_prompt(game: Game) -> str:
    seat, rules = seat_to_move(game), game.rules
    observation, first = game.observe(seat), SEATS.index(seat)
    seen = {
        name: observation[field.slice].reshape(field.shape).tolist()
        for name, field in observation_layout(rules).items()
    }
    names = [SEATS[(first + places) % len(SEATS)] for places in range(len(SEATS))]
    to_deal = [
        f"{seen[left]} of {size} cards" for left, size in (("fours_left", SMALL_HAND), ("fives_left", LARGE_HAND))
    ]
    moves = [event for event in game.history(seat) if event.kind not in ("dealt", "received")][-LAST_MOVES:]
    lines = [
        f"You are {seat}, and your partner is {names[2]}. You must {_TASKS[game.phase]}.",
        f"The dealer is {names[seen['dealer']]}. Hands still to be dealt in this round: {' and '.join(to_deal)}.",
        "",
        f"Board ({rules.track_length} squares{', and a J may be played to no effect' * rules.idle_switch}):",
        *(_seat_in_words(seen, rules, name, places) for places, name in enumerate(names)),
        "",
        f"Your hand: {_cards(seen['hand'])}",
        *[f"You gave: {_cards(seen['given'])}. You received: {_cards(seen['received'])}."] * rules.exchange,
        f"Cards seen in this round: {_cards(seen['seen'])}",
        *([_seven_in_words(seen, rules, first)] if game.phase == "split" else []),
        "",
        "Last moves:" if moves else "Last moves: none",
        *(f"- {event}" for event in moves),
        "",
        "Legal moves:",
        *(f"{number}. {game.describe(action)}" for number, action in enumerate(game.legal_actions(), 1)),
        "",
        ask_for_answer(len(game.legal_actions())),
    ]
    return "\n".join(lines)


def ask_for_answer(count: int) -> str:
    """It gives no example of a number, which a model might copy."""
    numbers = "which can only be 1" if count == 1 else f"from 1 to {count}"
    return (
        f'Reply with a last line of the form "Answer: N", where N is the number of your move, {numbers}. '
        "Write nothing after the number."
    )


def _seat_in_words(seen: dict[str, Any], rules: Rules, name: str, places: int) -> str:
    seat, pawns = SEATS.index(name), []
    for progress in filter(lambda progress: progress != STORE, seen["pawns"][places]):
        place, is_entrant = _place(rules, seat, progress), progress == rules.gate_offset and seen["entrants"][places]
        to_go = f" ({rules.track_length + 1 - progress} steps from home1)" * isinstance(place, int)
        pawns.append(f"{'entrant on ' * is_entrant}{place}{to_go}")
    pawns += [f"{seen['stores'][places]} in store"] * (seen["stores"][places] > 0)
    entry, gate = (_place(rules, seat, progress) for progress in (rules.gate_offset, rules.track_length))
    parts = [
        f"entry {entry}, gate {gate}",
        f"pawns: {', '.join(pawns)}",
        f"cards in hand: {seen['hand_sizes'][places]}",
        f"played in this hand: {_cards(seen['played'][places])}",
    ]
    if rules.open_hands:
        parts += [f"holds: {_cards(seen['hands'][places])}", f"gave: {_cards(seen['gifts'][places])}"]
    return f"- {name} ({_ROLES[places]}): {'; '.join(parts)}"


def _seven_in_words(seen: dict[str, Any], rules: Rules, seat: int) -> str:
    places = 2 if min(seen["pawns"][0]) > rules.track_length else 0  # whose pawns it moves
    pawns = zip(seen["pawns"][places], seen["shared"], strict=True)
    shared = [str(_place(rules, (seat + places) % len(SEATS), progress)) for progress, had_share in pawns if had_share]
    return f"Steps left of the 7: {seen['steps_left']}. Pawns that have had their share: {', '.join(shared) or 'none'}."


def _place(rules: Rules, seat: int, progress: int) -> int | str:
    return place_at(rules.track_length, rules.gate_offset, seat, progress)


def _cards(counts: list[int]) -> str:
    return " ".join(np.repeat(CARDS, counts)) or "none"
