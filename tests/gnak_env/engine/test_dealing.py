"""Dealing, the exchange and the order of turns."""

from collections import Counter

import pytest

from gnak_env import CARDS, SEATS, Game, Rules
from tests.support import action_of, field, position, random_play


def after(seat, places):
    return SEATS[(SEATS.index(seat) + places) % 4]


def cards_of_round(game):
    start = game.to_position()
    assert all(len(start["deck"][seat]) == 13 for seat in SEATS)
    return start["deck"]


def rounds(games):
    """The first game of each round."""
    return list({game.to_position()["round"]: game for game in reversed(list(games))}.values())[::-1]


@pytest.mark.parametrize(("choices", "sizes"), [([5], [5, 4, 4]), ([4, 5], [4, 5, 4]), ([4, 4], [4, 4, 5])])
def test_the_dealer_chooses_only_while_both_sizes_are_left(choices, sizes):
    game, dealt, choices = Game(3, Rules(max_rounds=1)), [], iter(choices)
    dealer = game.to_move
    while game.to_move:
        if game.phase == "deal":
            assert game.to_move == dealer
            game.step(action_of(game, f"deal {next(choices)}"))
            continue
        if game.phase == "exchange" and game.to_move == after(dealer, 1):
            dealt.append(len(game.to_position()["hands"]["rose"]))
        game.step(game.legal_actions()[0])
    assert dealt == sizes
    assert next(choices, None) is None
    assert (game.phase, game.winner) == ("over", None)


def test_the_deal_passes_to_the_right():
    dealers = [game.to_move for game in rounds(random_play(1))]
    assert len(dealers) > 5
    assert dealers[1:] == [after(dealer, -1) for dealer in dealers[:-1]]


def test_the_first_dealer_and_the_cards_are_drawn_evenly():
    games = [Game(seed) for seed in range(2600)]
    assert all(560 < count < 740 for count in Counter(game.to_move for game in games).values())
    for seat, index in (("prune", 0), ("gris", 12)):
        counts = Counter(cards_of_round(game)[seat][index] for game in games)
        assert all(145 < counts[card] < 255 for card in CARDS)


def test_the_cards_of_a_round_do_not_depend_on_what_was_played():
    def played_with(pick):
        game = Game(11, Rules(max_rounds=4))
        while game.to_move:
            yield game.clone()
            game.step(pick(game.legal_actions()))

    first, last = ([cards_of_round(game) for game in rounds(played_with(pick))] for pick in (min, max))
    assert len(first) == 4
    assert first == last
    assert first[0] != first[1]


def test_the_exchange_is_blind_until_all_four_have_chosen():
    game = Game(5)
    dealer = game.to_move
    game.step(action_of(game, "deal 4"))
    dealt, gifts = game.to_position()["hands"], {}
    for places in range(1, 5):
        seat = after(dealer, places)
        assert (game.phase, game.to_move) == ("exchange", seat)
        assert all(sum(field(game.observe(other), "received")) == 0 for other in SEATS)
        assert {game.preview(action).card for action in game.legal_actions()} == set(dealt[seat])
        gifts[seat] = game.preview(game.legal_actions()[-1]).card
        game.step(game.legal_actions()[-1])
        assert sum(field(game.observe(seat), "hand")) == (3 if places < 4 else 4)

    assert (game.phase, game.to_move) == ("play", after(dealer, 1))
    for seat in SEATS:
        received = gifts[after(seat, 2)]
        assert Counter(game.to_position()["hands"][seat]) == Counter([*dealt[seat], received]) - Counter([gifts[seat]])
        assert CARDS[field(game.observe(seat), "given").index(1)] == gifts[seat]
        assert CARDS[field(game.observe(seat), "received").index(1)] == received


def test_a_finished_player_still_exchanges():
    hands = {seat: ["2", "3"] for seat in SEATS}
    game = position({"prune": ["home1", "home2", "home3", "home4"]}, hands, phase="exchange")
    assert [game.describe(action) for action in game.legal_actions()] == [
        f"give the {card} to the partner" for card in "23"
    ]


def test_discarded_cards_are_face_up_and_the_seat_is_out():
    game = position({"blanc": [20]}, {"prune": ["5", "5", "Q"], "blanc": ["2", "3"]})
    game.step(action_of(game, "discard"))
    view = game.observe("blanc")
    assert field(view, "played")[3] == field(view, "seen") == [{"5": 2, "Q": 1}.get(card, 0) for card in CARDS]
    game.step(game.legal_actions()[0])
    assert game.to_move == "blanc"
