"""Positions: a game as plain data that JSON can hold. docs/positions.md gives the format."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gnak_env.checks import check_integer, check_keys, check_name, check_seed, is_integer, is_list, shown
from gnak_env.engine import loops
from gnak_env.engine.board import plays_for, team_has_won
from gnak_env.engine.state import (
    CARDS_PER_ROUND,
    DEALING,
    EXCHANGING,
    LARGE_HAND,
    NO_CARD,
    NOBODY,
    NUM_PAWNS,
    NUM_RANKS,
    NUM_SEATS,
    NUM_SUITS,
    OVER,
    SMALL_HAND,
    SPLITTING,
    STORE,
    Array,
    State,
    blank_states,
)
from gnak_env.formats.consistency import check_consistent, check_pawns_left
from gnak_env.formats.places import LANE_PLACES, place_of, places_of, progress_at, read_place
from gnak_env.rules import CARDS, PHASES, SEATS, Rules, as_stored, seat_index

POSITION_VERSION = 1

POSITION_KEYS = (
    "version", "rules", "phase", "to_move", "pawns", "hands", "dealer", "gifts", "played", "seen", "deck",
    "steps_left", "shared", "round", "decisions", "seed",
)  # fmt: skip
_OTHER_SPELLINGS = {"4": "-4", "\N{MINUS SIGN}4": "-4", "1": "A", "R": "K", "D": "Q", "V": "J"}
_MAX_DECISIONS = 10**9


def write_position(state: State, rules: Rules) -> dict[str, Any]:
    seats = list(enumerate(SEATS))
    position = {
        "version": POSITION_VERSION,
        "rules": as_stored(rules),
        "phase": PHASES[state["phase"]],
        "to_move": None if state["phase"] == OVER else SEATS[state["to_move"]],
        "pawns": {name: places_of(state, seat) for seat, name in seats},
        "hands": {name: _card_names(state["hands"][seat]) for seat, name in seats},
        "dealer": SEATS[state["dealer"]],
        "gifts": {name: CARDS[state["gift"][seat]] for seat, name in seats if state["gift"][seat] != NO_CARD},
        "played": {name: _card_names(state["played"][seat]) for seat, name in seats},
        "seen": _card_names(state["seen"] - state["played"].sum(axis=0)),
        "deck": {name: [CARDS[card] for card in state["deck"][seat, state["dealt"] :]] for seat, name in seats},
        "round": int(state["round"]) + 1,
        "decisions": int(state["decisions"]),
        "seed": int(state["seed"]),
    }
    if state["phase"] == SPLITTING:
        owner = plays_for(state, int(state["to_move"]))
        shared = [progress for progress in state["pawns"][owner] if progress != STORE and progress in state["shared"]]
        position["steps_left"] = int(state["steps_left"])
        position["shared"] = [place_of(state, owner, progress) for progress in shared]
    return position


def read_position(position: object, seed: int) -> tuple[Array, Rules]:
    """The one-game array that a position describes. An impossible position raises ValueError, with the cause."""
    fields = check_keys("the position", position, POSITION_KEYS)
    version = fields.get("version", POSITION_VERSION)
    if not is_integer(version) or version != POSITION_VERSION:
        raise ValueError(f"this release reads positions of version {POSITION_VERSION}, not {shown(version)}")
    rules = fields.get("rules", {})
    rules = rules if isinstance(rules, Rules) else Rules.from_dict(rules)

    states = blank_states(1, rules)
    loops.start_one(states, np.array([check_seed(fields.get("seed", seed))], np.uint64))
    state = states[0]
    state["round"] = check_integer("round", fields.get("round", 1), 1, rules.max_rounds) - 1
    loops.shuffle_one(states)
    state["decisions"] = check_integer("decisions", fields.get("decisions", 0), 0, _MAX_DECISIONS)
    state["phase"] = PHASES.index(check_name("phase", fields.get("phase", "play"), PHASES))
    _read_pawns(state, fields)
    _read_cards(state, fields)
    _read_turn(state, fields)
    _read_seven(state, fields)
    _read_deck(state, fields)
    loops.refresh_one(states)
    check_consistent(state)
    return states, rules


def _read_pawns(state: State, fields: dict[str, Any]) -> None:
    """A pawn that is left out stands where the rules start it. Four that are listed are taken as they are."""
    listed = dict(_by_seat(fields, "pawns"))
    at_home = LANE_PLACES[::-1][: state["pawns_home"]]
    for seat, name in enumerate(SEATS):
        values = _as_list(f"{name}'s pawns", listed.get(seat, []))
        if len(values) > NUM_PAWNS:
            raise ValueError(f"{name} has {len(values)} pawns, but a seat has only {NUM_PAWNS}")
        places = [read_place(value, int(state["track_length"])) for value in values]
        places = [*places, *(home for home in at_home if home not in places), *["store"] * NUM_PAWNS][:NUM_PAWNS]
        state["entrant"][seat] = "entrant" in places
        state["pawns"][seat] = sorted((progress_at(state, seat, place) for place in places), reverse=True)
        if len(values) < NUM_PAWNS:
            check_pawns_left(state, seat)


def _read_cards(state: State, fields: dict[str, Any]) -> None:
    for key, name in (("hands", "hand"), ("played", "played cards")):
        for seat, values in _by_seat(fields, key):
            state[key][seat] = _count(_cards(f"{SEATS[seat]}'s {name}", values, LARGE_HAND))
    state["hand_size"] = state["hands"].sum(axis=1)
    state["seen"] = state["played"].sum(axis=0) + _count(_cards("seen", fields.get("seen", []), NUM_RANKS * NUM_SUITS))
    for seat, value in _by_seat(fields, "gifts"):
        state["gift"][seat] = _card(value)


def _read_turn(state: State, fields: dict[str, Any]) -> None:
    to_move = fields.get("to_move")
    if state["phase"] == OVER:
        if to_move is not None:
            raise ValueError("to_move must be null when the game is over")
        state["to_move"] = NOBODY
        state["winner"] = next((team for team in range(2) if team_has_won(state, team)), NOBODY)
    elif to_move is None:
        raise ValueError("the position does not say who is to move: add to_move")
    else:
        state["to_move"] = seat_index(to_move)

    if "dealer" in fields:
        state["dealer"] = seat_index(fields["dealer"])
    elif state["phase"] == DEALING:
        state["dealer"] = state["to_move"]
    elif state["phase"] == EXCHANGING:
        state["dealer"] = (int(state["to_move"]) - 1 - np.count_nonzero(state["gift"] != NO_CARD)) % NUM_SEATS


def _read_seven(state: State, fields: dict[str, Any]) -> None:
    shared = _as_list("shared", fields.get("shared", []))
    if state["phase"] != SPLITTING:
        if shared or "steps_left" in fields:
            raise ValueError('steps_left and shared belong to the "split" phase')
        return
    state["steps_left"] = check_integer("steps_left", fields.get("steps_left"), 1, 6)
    owner = plays_for(state, int(state["to_move"]))
    in_play = [place for place in places_of(state, owner) if place not in ("store", "entrant")]
    for share, value in enumerate(shared):
        place = read_place(value, int(state["track_length"]))
        if place not in in_play:
            raise ValueError(f"shared names {place}, where {SEATS[owner]} has no pawn that can have had a share")
        in_play.remove(place)
        state["shared"][share] = progress_at(state, owner, place)


def _read_deck(state: State, fields: dict[str, Any]) -> None:
    if "deck" not in fields and state["phase"] == DEALING and not state["hand_size"].any():
        return  # the start of a round, with the cards that the seed gives
    piles: list[list[int]] = [[] for _ in SEATS]
    for seat, values in _by_seat(fields, "deck"):
        piles[seat] = _cards(f"{SEATS[seat]}'s deck", values, CARDS_PER_ROUND)
    sizes = {len(pile) for pile in piles}
    possible = {fours * SMALL_HAND + fives * LARGE_HAND for fours in range(3) for fives in range(2)}
    if len(sizes) > 1 or not sizes <= possible:
        raise ValueError(f"the deck must hold the same number of cards for each seat, one of {sorted(possible)}")
    state["dealt"] = CARDS_PER_ROUND - len(piles[0])
    state["deck"][:, state["dealt"] :] = piles


def _by_seat(fields: dict[str, Any], key: str) -> Iterator[tuple[int, Any]]:
    for name, value in check_keys(key, fields.get(key, {}), SEATS).items():
        yield SEATS.index(name), value


def _as_list(what: str, values: object) -> list[Any]:
    values = values.tolist() if isinstance(values, np.ndarray) else values
    if not is_list(values):
        raise ValueError(f"{what} must be a list, not {shown(values)}")
    return list(values)


def _cards(what: str, values: object, most: int) -> list[int]:
    listed = _as_list(what, values)
    if len(listed) > most:
        raise ValueError(f"{what} has {len(listed)} cards, but can have at most {most}")
    return [_card(value) for value in listed]


def _card(value: object) -> int:
    name = value.strip().upper() if isinstance(value, str) else shown(value) if is_integer(value) else ""
    name = _OTHER_SPELLINGS.get(name, name)
    if name not in CARDS:
        raise ValueError(f"unknown card {shown(value)}: choose from {', '.join(CARDS)}")
    return CARDS.index(name)


def _count(cards: list[int]) -> Array:
    return np.bincount(np.array(cards, np.int64), minlength=NUM_RANKS)


def _card_names(counts: Array) -> list[str]:
    return [name for name, count in zip(CARDS, counts, strict=True) for _ in range(count)]
