"""No seat can see what it should not."""

import random
from collections import Counter

import numpy as np
from hypothesis import given

from gnak_env import CARDS, SEATS, Game, TeamEnv, env
from gnak_env.envs.aec import AGENTS
from tests.support import hidden_hands, position, random_play, running_games, seeds


def with_other_hidden_cards(game, seat, seed):
    """Shuffles what the seat cannot see by editing the position, so that it owes nothing to `resample`."""
    now, partner = game.to_position(), SEATS[(SEATS.index(seat) + 2) % 4]
    others = [other for other in SEATS if other != seat]
    slots = [(now[key][each], index) for key, who in (("hands", others), ("deck", SEATS)) for each in who
             for index in range(len(now[key][each]))]  # fmt: skip
    given = now["gifts"].get(seat)
    if game.phase == "exchange":
        slots += [(now["gifts"], other) for other in others if other in now["gifts"]]
    elif given and given not in now["played"][partner]:
        known = now["hands"][partner].index(given)
        slots = [(cards, index) for cards, index in slots if cards is not now["hands"][partner] or index != known]
    shuffled = random.Random(seed).sample([cards[index] for cards, index in slots], len(slots))
    for (cards, index), card in zip(slots, shuffled, strict=True):
        cards[index] = card
    if game.phase != "exchange" and given:
        first, second = (other for other in others if other != partner)
        for giver, taker in ((first, second), (second, first)):
            now["gifts"][giver] = (now["hands"][taker] + now["played"][taker])[0]
    return Game.from_position({**now, "seed": seed})


@given(seeds, hidden_hands)
def test_hidden_cards_change_no_observation_mask_or_info(seed, rules):
    first, second = env(rules=rules), env(rules=rules)
    for game in running_games(seed, rules, every=40):
        for seat, agent in zip(SEATS, AGENTS, strict=True):
            first.reset(options={"position": game.to_position()})
            second.reset(options={"position": with_other_hidden_cards(game, seat, seed // 2).to_position()})
            np.testing.assert_equal(first.observe(agent), second.observe(agent))
            assert first.infos[agent] == second.infos[agent]


def test_hidden_cards_change_nothing_in_the_team_view():
    changed = 0
    for game in running_games(4, every=20):
        team, twin = TeamEnv(game.to_move), with_other_hidden_cards(game, game.to_move, 1)
        np.testing.assert_equal(*(team.reset(options={"position": each.to_position()}) for each in (game, twin)))
        changed += twin.to_position()["hands"] != game.to_position()["hands"]
    assert changed > 20


@given(seeds, hidden_hands)
def test_resample_keeps_what_the_seat_knows_and_depends_on_nothing_else(seed, rules):
    for game in random_play(seed, rules, every=40):
        for seat in SEATS:
            sample = game.resample(seat, seed=3)
            assert np.array_equal(sample.observe(seat), game.observe(seat))
            assert (sample.rules, sample.phase, sample.to_move, sample.winner) == (
                game.rules, game.phase, game.to_move, game.winner,
            )  # fmt: skip
            assert seat != game.to_move or sample.legal_actions() == game.legal_actions()
            Game.from_position(sample.to_position())  # it is a possible game
            assert with_other_hidden_cards(game, seat, 8).resample(seat, seed=3).to_position() == sample.to_position()


def test_resample_leaves_the_gift_with_the_partner_and_varies_the_rest():
    game = next(game for game in random_play(6) if game.phase == "play")
    given, samples = (
        game.to_position()["gifts"]["prune"],
        [game.resample("prune", seed).to_position() for seed in range(50)],
    )
    assert all(given in sample["hands"]["rose"] for sample in samples)
    for hidden in (
        lambda s: s["hands"]["rose"],
        lambda s: s["hands"]["gris"],
        lambda s: s["deck"]["prune"],
        lambda s: s["seed"],
    ):
        assert len({str(hidden(sample)) for sample in samples}) > 35
    assert len({sample["gifts"]["blanc"] for sample in samples}) > 5


def test_resample_draws_each_unseen_card_evenly():
    game = position({}, {"prune": ["A", "A", "A", "K", "K"], "blanc": ["2"], "gris": ["2", "3"]})
    counts = Counter(
        card for seed in range(1500) for card in game.resample("prune", seed).to_position()["hands"]["gris"]
    )
    for card in CARDS:
        expected = 3000 * {"A": 1, "K": 2}.get(card, 4) / 47
        assert abs(counts[card] - expected) < 4 * expected**0.5
