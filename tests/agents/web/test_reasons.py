"""Every reason that the table gives is true, by what `Game` itself allows."""

import random

from hypothesis import given, settings

from agents.web.reasons import WORDS, in_words, owner_to_move, why_not
from gnak_env import CARDS, SEATS, Game, Rules
from gnak_env.formats.places import LANE_PLACES
from gnak_env.render.scene import partner_of
from tests.support import any_board, seeds


def crowded(rules, generator):
    """A game with pawns in the lanes and around the entries, and often in the middle of a 7."""
    length, pawns = rules.track_length, {}
    entries = range(0, length, length // 4)
    squares = sorted({(entry + offset) % length for entry in entries for offset in (-7, -5, -4, -3, -2, -1, 1, 3)})
    generator.shuffle(squares)
    for seat in SEATS:
        home = generator.sample(LANE_PLACES, generator.choice([0, 1, 2, 3, 3, 3 + (seat == "prune")]))
        entrant = ["entrant"] * (len(home) < 4 and generator.random() < 0.6)
        pawns[seat] = home + entrant + [squares.pop() for _ in range(generator.randint(0, 4 - len(home + entrant)))]
    hand = generator.sample(CARDS, 3) + generator.sample(["7", "J", "A"], 2)
    game = Game.from_position({"rules": rules, "to_move": "prune", "pawns": pawns, "hands": {"prune": hand}})
    shares = [move for move in map(game.preview, game.legal_actions()) if move.kind == "share" and move.steps < 7]
    if shares and generator.random() < 0.4:
        game.step(generator.choice(shares).action)
    return game


def moves_of(position, card, place, ordinary=(), one_step=False):
    """The pawn's moves with the card, if the entrants on these squares were ordinary pawns. Or its single step."""
    entry = dict(zip(SEATS, range(0, 96, position["rules"]["track_length"] // 4), strict=False))
    pawns = {
        seat: [entry[seat] if each == "entrant" and entry[seat] in ordinary else each for each in places]
        for seat, places in position["pawns"].items()
    }
    if one_step:
        position, card = {"rules": position["rules"], "to_move": "prune", "hands": {"prune": ["A"]}}, "A"
    game = Game.from_position(position | {"pawns": pawns})
    owner = owner_to_move(game)
    place = entry[owner] if place == "entrant" and entry[owner] in ordinary else place
    moves = [move for move in map(game.preview, game.legal_actions()) if (move.card, move.source) == (card, place)]
    return [move for move in moves if move.steps == 1 or not one_step]


def is_true(reason, position, card, place, owner):
    rivals = [each for seat in ("blanc", "gris") for each in position["pawns"][seat]]
    quarter = position["rules"]["track_length"] // 4
    entrants = {quarter * index for index, seat in enumerate(SEATS) if "entrant" in position["pawns"][seat]}
    can_step = card == "7" and moves_of(position, card, place, one_step=True)
    one_step = card == "7" and not can_step
    freed, named = moves_of(position, card, place, reason.entrants, one_step), set(reason.entrants)
    is_needed = not any(moves_of(position, card, place, named - {each}, one_step) for each in named)
    are_to_blame = named <= entrants and freed and is_needed
    if reason.cause == "no room":
        ahead = LANE_PLACES[LANE_PLACES.index(place) + 1 :]
        steps = {"A": 1, "7": 1, "Q": 12, "K": 13}.get(card) or int(card)
        return steps > len(ahead) or any(each in position["pawns"][owner] for each in ahead[:steps])
    return {
        "in store": place == "store" and card not in ("A", "K"),
        "entry taken": are_to_blame and freed[0].kind == "enter" and named == {quarter * SEATS.index(owner)},
        "blocked": are_to_blame and not can_step and freed[0].kind == "move",
        "blocked lap": are_to_blame and not can_step and all(move.extra_lap for move in freed),
        "backward in lane": place in LANE_PLACES and card == "-4",
        "had share": place in position.get("shared", ()),
        "rest unplayable": can_step and not moves_of(position, card, place, entrants),
        "rest blocked": can_step and are_to_blame,
        "off the track": card == "J" and place in ("store", *LANE_PLACES),
        "no opponent": card == "J" and set(rivals) <= {"store", *LANE_PLACES},
        "only entrants": card == "J" and set(rivals) - {"store", *LANE_PLACES} == {"entrant"},
    }[reason.cause]


def check_reasons(game):
    """Returns the causes that came up."""
    position, moves, causes = game.to_position(), [*map(game.preview, game.legal_actions())], set()
    owner = owner_to_move(game)
    assert {move.owner for move in moves} <= {owner, None}
    for card in {"7"} if game.phase == "split" else set(position["hands"]["prune"]):
        for seat in SEATS:
            for place in set(position["pawns"][seat]):
                reason = why_not(game, card, seat, place)
                has_move = any((move.card, move.owner, move.source) == (card, seat, place) for move in moves)
                assert (reason is None) == has_move
                if reason and seat == owner:
                    assert is_true(reason, position, card, place, owner), (in_words([(place, reason)]), card, position)
                elif reason and reason.cause != "not yours":
                    assert not any((move.switched, move.target) == (seat, place) for move in moves)
                    facts = {"partner's": seat == partner_of(owner), "entrant": place == "entrant"}
                    assert card == "J"
                    assert facts.get(reason.cause, place in ("store", *LANE_PLACES))
                causes.add(reason and reason.cause)
    return causes


@settings(max_examples=60, deadline=None, derandomize=True)
@given(any_board, seeds)
def test_a_reason_is_given_just_where_there_is_no_move_and_is_true_on_any_board(rules, seed):
    check_reasons(crowded(rules, random.Random(seed)))


def test_every_cause_comes_up_and_is_true():
    generator, missing = random.Random(0), set(WORDS)
    for _ in range(300):
        missing -= check_reasons(crowded(Rules(), generator))
        if not missing:
            break
    assert not missing
