"""`gnak gifts`, on policies of which the answers are known."""

import itertools
import json
import math
from collections import Counter, defaultdict
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from agents import PerSeat, load_policy
from agents.evaluation.gifts.decoys import Decoys
from agents.evaluation.gifts.study import STRONG_CARDS, parse_questions, study
from agents.evaluation.match import Protocol
from agents.evaluation.reports.gifts import in_words
from agents.evaluation.stats.information import information
from gnak_env import ACTION_KINDS, CARDS, EVENT_KINDS, Rules, observation_layout
from tests.support import DATA

SMALL = Rules(pawns=1, track_length=48)
ON_SMALL = "--rules", "pawns=1,track_length=48"
HAND, GIVEN, RECEIVED, PLAYED, STORES = (
    observation_layout()[name].slice for name in ("hand", "given", "received", "played", "stores")
)
GIVE, ENTRY_CARDS = ACTION_KINDS["give"], np.isin(CARDS, ["A", "K"])
GREEDY = load_policy("greedy")


def studied(policy, games, about=STRONG_CARDS, rules=SMALL):
    protocol = Protocol(games, 1, rules)
    return study(*protocol.load_teams([policy]), protocol, parse_questions(about))


class Giver:
    """Plays as `greedy`, and gives the card of its hand that `liking` puts first."""

    is_stateless = True

    def __init__(self, liking):
        self.liking = liking

    def act_batch(self, views, masks, seeds):
        gifts = GIVE[0] + np.where(views[:, HAND] > 0, self.liking(views, seeds), -np.inf).argmax(axis=1)
        return np.where(masks[:, GIVE].any(axis=1), gifts, GREEDY.act_batch(views, masks, seeds))


def signal(hands):
    """Its highest other card if it holds an A or a K, and otherwise its lowest."""
    return np.where(hands[:, ENTRY_CARDS].any(axis=1, keepdims=True), 1, -1) * np.arange(13) - 100 * ENTRY_CARDS


def any_card(views, seeds):
    drawn = (seeds % views[:, HAND].sum(axis=1).clip(1).astype(np.uint64)).astype(int)
    return views[:, HAND].cumsum(axis=1) > drawn[:, None]


def true_bits(liking, answer):
    """About `answer(kept)`, beyond the gift of `random`, by going through every hand."""
    found = []
    for size in (4, 4, 5):
        by_liking, at_random = (defaultdict(lambda: np.zeros(13)) for _ in range(2))
        for cards in itertools.combinations_with_replacement(range(13), size):
            hand, ways = np.bincount(cards, minlength=13), math.prod(math.comb(4, n) for n in Counter(cards).values())
            chosen, ranks = np.where(hand > 0, liking(hand[None])[0], -np.inf).argmax(), set(cards)
            for table, card, share in [(by_liking, chosen, 1), *((at_random, card, 1 / len(ranks)) for card in ranks)]:
                table[answer(hand - (np.arange(13) == card))][card] += ways * share
        found.append(bits_of(np.array([*by_liking.values()])) - bits_of(np.array([*at_random.values()])))
    return np.mean(found)


def bits_of(table):
    chances = table / table.sum()
    apart = np.outer(chances.sum(axis=1), chances.sum(axis=0))
    return (chances[chances > 0] * np.log2(chances[chances > 0] / apart[chances > 0])).sum()


def test_a_signal_has_the_bits_that_all_hands_give_it():
    results = studied(Giver(lambda views, seeds: signal(views[:, HAND])), 400, about="A K")
    low, high = results["interval"]
    assert low < true_bits(signal, lambda kept: kept[ENTRY_CARDS].any()) < high < low + 0.05
    assert results["bits"] > 0.5
    kept = results["about"][0]["kept_after"]
    assert kept["2"] < 0.05 < 0.95 < kept["Q"]
    assert results["untold"]["loss"] == 0  # nobody reads it


def test_a_code_that_nobody_asked_about_shows_in_the_whole_hand():
    def lowest(hands):
        return -np.ones_like(hands) * np.arange(13)

    results = studied(Giver(lambda views, seeds: lowest(views[:, HAND])), 2000, about="K")
    (low, high), truth = results["whole_hand"]["interval"], true_bits(lowest, tuple)
    assert results["bits"] < 0.05
    assert low < truth < high
    assert results["whole_hand"]["bits"] > 0.7 * truth


@pytest.mark.parametrize(("policy", "games"), [(Giver(any_card), 30), (Giver(any_card), 400), ("random", 600)])
def test_a_random_gift_has_none_though_the_counts_suggest_some(policy, games):
    results = studied(policy, games)
    for found in (results, results["whole_hand"]):
        assert found["interval"][0] == 0
        assert found["bits"] < found["plain"] / 8
    assert results["untold"]["loss"] == 0
    assert max(results["bits_by_rank"].values()) < 3 / games


def test_the_intervals_cover_the_truth_and_the_bias_is_gone():
    generator, chances = np.random.default_rng(0), np.random.default_rng(1).dirichlet(np.ones(13 * 8)).reshape(13, 8)
    apart = np.outer(chances.sum(axis=1), chances.sum(axis=0))

    def sample(table, *shape):
        return generator.multinomial(40, table.ravel(), (*shape, 50)).reshape(*shape, 50, 1, 13, 8)

    found = [information(sample(chances), sample(apart, 4)) for _ in range(200)]
    assert np.mean([each.plain for each in found]) > bits_of(chances) + 0.025
    assert np.mean([each.bits for each in found]) == pytest.approx(bits_of(chances), abs=0.006)
    assert 0.9 < np.mean([each.interval[0] < bits_of(chances) < each.interval[1] for each in found]) < 0.995


def test_groups_that_agree_by_chance_prove_nothing():
    def two_gifts(*cards):
        return np.array([np.outer(np.eye(13)[card], np.eye(2)[answer]) for answer, card in enumerate(cards)])[:, None]

    baselines = np.array([two_gifts(0, 0), two_gifts(0, 1), two_gifts(1, 1), two_gifts(1, 0)])
    assert information(two_gifts(0, 1), baselines).interval == (0, 1)


def test_a_sample_that_is_far_too_small_still_has_the_truth_in_its_interval():
    policy = Giver(lambda views, seeds: signal(views[:, HAND]))
    few, many = studied(policy, 20), studied(policy, 400)
    assert few["interval"][0] < many["bits"] < few["interval"][1]
    assert "too few" in in_words(few)
    assert studied(policy, 2, about="J")["interval"][1] <= 1  # a yes or a no


def test_the_table_tells_the_situations_apart():
    def helps_a_partner_in(views, seeds):
        return np.where(views[:, STORES][:, 2:3] > 0, 1, -1) * ENTRY_CARDS

    results = studied(Giver(helps_a_partner_in), 100)
    shares = {each["situation"]: each["shares"]["A"] + each["shares"]["K"] for each in results["situations"]}
    assert min(shares["partner must enter"], shares["both must enter"]) > 0.4
    assert max(shares["giver must enter"], shares["partner is near home"], shares["both are under way"]) < 0.01
    assert sum(each["gifts"] for each in results["situations"]) == results["gifts"]


def test_the_two_codes_of_a_pair_do_not_cancel():
    def mirrored(views, seeds):
        return -signal(views[:, HAND]) - 200 * ENTRY_CARDS

    pair = Giver(lambda views, seeds: signal(views[:, HAND])), Giver(mirrored)
    assert studied(pair, 100, about="A K")["bits"] > 0.5


class CodeBySeat:
    def act(self, game):
        if game.phase != "exchange":
            return GREEDY.act(game)
        hand = game.observe(game.to_move)[None, HAND]
        liking = signal(hand) if game.to_move in ("prune", "gris") else -signal(hand) - 200 * ENTRY_CARDS
        return GIVE[np.where(hand > 0, liking, -np.inf).argmax()]


def test_nor_do_those_of_one_policy_at_several_seats():
    assert studied(CodeBySeat(), 40, about="A K")["bits"] > 0.45


def by_the_code(views, masks, gifts):
    """It gives its highest card. It plays well while the gift is no lower than two of its own, and else badly."""
    held = views[:, HAND] + views[:, PLAYED][:, :13]
    is_high = (held * (np.arange(13) <= gifts[:, None])).sum(axis=1) > 2
    played = np.where(is_high, GREEDY(views, masks), masks.argmax(axis=1))
    return np.where(masks[:, GIVE].any(axis=1), GIVE[-1] - masks[:, GIVE][:, ::-1].argmax(axis=1), played)


def reads_the_observation(views, masks):
    return by_the_code(views, masks, views[:, RECEIVED].argmax(axis=1))


class Remembers:
    """It has every way to find the gift, and they must agree: the observation, the events, and its hand before."""

    def initial_memory(self, count):
        return np.zeros((count, 13), np.int8), np.zeros(count, np.int64), np.zeros(count, np.int64)

    def act_with_memory(self, views, masks, events, memory):
        (before, gifts, last), kinds, cards = memory, events[:, :, 0], events[:, :, 2]
        is_giving, has_got = masks[:, GIVE].any(axis=1), (kinds == EVENT_KINDS.index("received")).any(axis=1)
        dealt = ((kinds == EVENT_KINDS.index("dealt"))[..., None] & (cards[..., None] == np.arange(1, 14))).sum(axis=1)
        assert (dealt == views[:, HAND])[is_giving].all()
        assert (views[:, HAND] - before + views[:, GIVEN] == views[:, RECEIVED])[has_got].all()
        assert (last == GIVE[0] + views[:, GIVEN].argmax(axis=1))[has_got].all()
        gifts[has_got] = cards[kinds == EVENT_KINDS.index("received")] - 1
        before[is_giving] = views[is_giving, HAND]
        return (actions := by_the_code(views, masks, gifts)), (before, gifts, actions)


class ReadsTheHistory:
    """It takes the gift to be the card that it holds, or has played, and was not dealt."""

    def act(self, game):
        view, seen = game.observe(game.to_move), game.history(game.to_move)
        dealt = [event.card for event in seen if event.kind == "dealt"][::-1]
        held = view[HAND] + view[PLAYED][:13] + view[GIVEN]
        gift = held - [dealt[: held.sum() - 1].count(card) for card in CARDS]
        if view[RECEIVED].any():
            assert (gift == view[RECEIVED]).all()
            assert [event.card for event in seen if event.kind == "received"][-1] == CARDS[gift.argmax()]
        return by_the_code(view[None], game.action_mask()[None], gift[None].argmax(axis=1))[0]


def test_a_policy_that_reads_a_code_loses_without_it():
    untold = studied(reads_the_observation, 1000)["untold"]
    assert untold["interval"][1] < 0.48
    assert untold["loss"] == 0.5 - untold["win_rate"]


@pytest.mark.parametrize(("policy", "games"), [(Remembers(), 100), (ReadsTheHistory(), 16)])
def test_it_loses_as_much_if_it_reads_its_memory_or_the_history(policy, games):
    untold = studied(policy, games)["untold"]
    assert untold == studied(reads_the_observation, games)["untold"]
    assert untold["loss"] != 0


def test_a_decoy_is_any_card_of_the_hand_whichever_was_the_gift():
    views = np.zeros((2, observation_layout()["track"].start), np.int8)
    views[:, HAND][:, [0, 1, 2]], views[:, PLAYED][:, 2], views[:, GIVEN][:, 5] = 1, 1, 1
    views[:, RECEIVED][[0, 1], [0, 2]] = 1
    decoys = np.array([Decoys(seed).in_observations(views)[:, RECEIVED] for seed in range(1000)])
    assert (decoys[:, 0] == decoys[:, 1]).all()
    assert decoys[:, 0, :3].mean(axis=0) == pytest.approx([0.25, 0.25, 0.5], abs=0.05)


class KeepsItsHand:
    def __init__(self):
        self.has_given = False

    def act_batch(self, views, masks, seeds):
        self.has_given |= masks[:, GIVE].any()
        assert self.has_given or not views[:, RECEIVED].any(), "it never gave"
        return GREEDY.act_batch(views, masks, seeds)


def test_a_policy_that_needs_what_it_kept_from_the_exchange_gets_all_but_that_figure():
    results = studied(PerSeat(KeepsItsHand), 2)
    assert list(results["untold"]) == ["refused"]
    assert "it never gave" in in_words(results)
    assert sum(results["shares"].values()) == pytest.approx(1)


def test_the_result_is_the_same_however_it_is_played_and_has_the_stored_form(gnak):
    command = "gifts", "partner-wary", "--games", 40, "--seed", 3, "--json", *ON_SMALL
    results, stored = json.loads(gnak(*command, "--threads", 1)[1]), json.loads((DATA / "gifts-v1.json").read_text())
    assert results == json.loads(gnak(*command, "--threads", 2, "--batch-size", 14)[1])
    assert results["interval"][0] > 0.2
    assert set(stored) <= set(results)
    assert results["shares"] == pytest.approx(stored["shares"], abs=0.01)
    assert f"carries {stored['bits']:.3f} bits" in in_words(stored)


def test_a_policy_from_a_file_is_drawn_with_its_name_as_text(gnak):
    Path("$a<b^$.py").write_text("def last(views, masks):\n    return (masks * range(1, 128)).argmax(axis=1)\n")
    code, out, _ = gnak("gifts", "$a<b^$.py:last", "--games", 2, "--picture", "gifts.SVG", *ON_SMALL)
    assert code == 0
    assert "it wins 50.0% against itself" in out
    assert ElementTree.parse("gifts.SVG").getroot().tag.endswith("svg")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--rules", "exchange=false"], "no gifts"),
        (["--rules", "open_hands=true"], "sees the giver's hand"),
        (["--about", "A,joker"], "unknown card 'JOKER'"),
        (["--about", ""], "1 to 6"),
        (["--games", 10**6], "50,000"),
        (["--picture", "gifts.txt"], ".png"),
        (["--picture", "missing/gifts.png"], "missing"),
    ],
)
def test_a_mistake_is_refused(arguments, cause, refusal):
    assert cause in refusal("gifts", "greedy", *arguments)
