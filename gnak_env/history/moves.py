"""What an action means in a position: as data, and in words."""

from dataclasses import dataclass

from gnak_env.engine import actions, loops
from gnak_env.engine.state import LARGE_HAND, NO_CARD, NUM_SEATS, SMALL_HAND, STORE, Array, State
from gnak_env.formats.places import Place, place_of
from gnak_env.rules import CARDS, SEATS

ACTION_KINDS = {
    "deal": range(actions.DEAL, actions.GIVE),
    "give": range(actions.GIVE, actions.DISCARD),
    "discard": range(actions.DISCARD, actions.MOVE),
    "move": range(actions.MOVE, actions.ENTER),
    "enter": range(actions.ENTER, actions.SHARE),
    "share": range(actions.SHARE, actions.SWITCH),
    "switch": range(actions.SWITCH, actions.IDLE_SWITCH),
    "idle_switch": range(actions.IDLE_SWITCH, actions.NUM_ACTIONS),
}
"""The range of action numbers that each kind of action has."""


@dataclass(frozen=True)
class Move:
    """A legal action and its effect on the board. `str(move)` says it in words."""

    action: int
    kind: str  # a key of ACTION_KINDS
    seat: str
    card: str | None = None
    steps: int = 0  # of a move or a share; for a deal, the cards in a hand
    owner: str | None = None  # of the pawn that moves
    source: Place | None = None
    target: Place | None = None
    switched: str | None = None  # the opponent whose pawn goes from `target` to `source`
    eaten: tuple[tuple[str, Place], ...] = ()
    extra_lap: bool = False

    def __str__(self) -> str:
        if self.source is None:
            return action_name(self.action)
        whose = "the" if self.owner == self.seat else f"{self.owner}'s"
        pawn = f"{whose} entrant" if self.source == "entrant" else f"{whose} pawn on {self.source}"
        if self.kind == "enter":
            words = "enter a pawn" if self.owner == self.seat else f"enter a pawn for {self.owner}"
        elif self.kind == "switch":
            words = f"switch {pawn} with {self.switched}'s pawn on {self.target}"
        else:
            words = f"move {pawn} {distance_in_words(self.steps)} to {self.target}"
        if self.extra_lap:
            words += ", for an extra lap"
        if self.eaten:
            words += ", eating " + " and ".join(f"{seat}'s pawn on {place}" for seat, place in self.eaten)
        return f"{self.card}: {words}"


def action_name(action: int) -> str:
    """What an action means in any position. Pawn 1 is the furthest."""
    kind, card = _kind(action), _card(action)
    pawn, steps = actions.ACTION_PAWN[action] + 1, int(actions.ACTION_STEPS[action])
    if kind == "switch":
        opponent, other_pawn = actions.switch_target(0, action)
        side = "next" if opponent == 1 else "previous"
        return f"J: switch pawn {pawn} with the {side} seat's pawn {other_pawn + 1}"
    return {
        "deal": f"deal {_hand_size(action)} cards each",
        "give": f"give the {card} to the partner",
        "discard": "discard the whole hand",
        "enter": f"{card}: enter a pawn",
        "idle_switch": "J: play it to no effect",
    }.get(kind, f"{card}: move pawn {pawn} {distance_in_words(steps)}")


def explain(states: Array, action: int) -> Move:
    """Find out what a legal action does by trying it on a copy."""
    trial = states.copy()
    loops.apply_one(trial, action)
    before, after = states[0], trial[0]
    seat, kind, card = int(before["to_move"]), _kind(action), _card(action)
    if kind not in ("move", "enter", "share", "switch"):
        return Move(action, kind, SEATS[seat], card, steps=_hand_size(action) if kind == "deal" else 0)

    owner, source, target = (int(number) for number in loops.trace_one(states, action))
    switched = SEATS[actions.switch_target(seat, action)[0]] if kind == "switch" else None
    steps = int(actions.ACTION_STEPS[action])
    return Move(
        action,
        kind,
        SEATS[seat],
        card,
        steps,
        SEATS[owner],
        place_of(before, owner, source),
        place_of(after, owner, target),
        switched,
        () if switched else _eaten(before, after, owner, source, target),
        extra_lap=steps > 0 and target < source,
    )


def _eaten(before: State, after: State, owner: int, source: int, target: int) -> tuple[tuple[str, Place], ...]:
    eaten: list[tuple[str, Place]] = []
    for seat in range(NUM_SEATS):
        unmoved_before, unmoved_after = before["pawns"][seat].tolist(), after["pawns"][seat].tolist()
        if seat == owner:
            unmoved_before.remove(source)
            unmoved_after.remove(target)
        gone = [progress for progress in unmoved_before if progress != STORE and progress not in unmoved_after]
        eaten += [(SEATS[seat], place_of(before, seat, progress)) for progress in gone]
    return tuple(eaten)


def _kind(action: int) -> str:
    return next(kind for kind, numbers in ACTION_KINDS.items() if action in numbers)


def _card(action: int) -> str | None:
    card = actions.ACTION_CARD[action]
    return None if card == NO_CARD else CARDS[card]


def _hand_size(action: int) -> int:
    return SMALL_HAND if action == actions.DEAL else LARGE_HAND


def distance_in_words(steps: int) -> str:
    return f"forward by {steps}" if steps > 0 else f"backward by {-steps}"
