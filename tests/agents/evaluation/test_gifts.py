"""`gnak gifts`, on policies of which the answers are known."""

import itertools
import json
import math
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from agents import load_policy
from agents.evaluation.gifts.study import STRONG_CARDS, parse_questions, study
from agents.evaluation.match import Protocol
from agents.evaluation.reports.gifts import in_words
from agents.evaluation.stats.information import information
from gnak_env import ACTION_KINDS, CARDS, Rules, observation_layout
from tests.support import DATA

SMALL = Rules(pawns=1, track_length=48)
ON_SMALL = "--rules", "pawns=1,track_length=48"
HAND, RECEIVED, STORES = (observation_layout()[name].slice for name in ("hand", "received", "stores"))
GIVE, ENTRY_CARDS = ACTION_KINDS["give"], np.isin(CARDS, ["A", "K"])
GREEDY = load_policy("greedy")


def studied(policy, games, about=STRONG_CARDS, rules=SMALL):
    protocol = Protocol(games, 1, rules)
    return study(*protocol.load_teams([policy] * 2), protocol, parse_questions(about))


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


def true_bits(size):
    """Of `signal` about keeping an A or a K, beyond a random card's, by going through every hand."""
    by_signal, at_random = np.zeros((2, 13, 2))
    for cards in itertools.combinations_with_replacement(range(13), size):
        hand, ways = np.bincount(cards, minlength=13), math.prod(math.comb(4, n) for n in Counter(cards).values())
        chosen = np.where(hand > 0, signal(hand[None])[0], -np.inf).argmax()
        for table, card in [(by_signal, chosen), *((at_random, card) for card in cards)]:
            table[card, int(hand[ENTRY_CARDS].sum() > ENTRY_CARDS[card])] += ways
    return bits_of(by_signal) - bits_of(at_random)


def bits_of(table):
    chances = table / table.sum()
    apart = np.outer(chances.sum(axis=1), chances.sum(axis=0))
    return (chances[chances > 0] * np.log2(chances[chances > 0] / apart[chances > 0])).sum()


def test_a_signal_has_the_bits_that_all_hands_give_it():
    results = studied(Giver(lambda views, seeds: signal(views[:, HAND])), 400, about="A K")
    low, high = results["interval"]
    assert low < (2 * true_bits(4) + true_bits(5)) / 3 < high < low + 0.04
    assert results["bits"] > 0.5
    kept = results["about"][0]["kept_after"]
    assert kept["2"] < 0.05 < 0.95 < kept["Q"]
    assert results["untold"]["loss"] == 0  # nobody reads it


@pytest.mark.parametrize("games", [30, 400])
def test_a_random_gift_has_none_though_the_counts_suggest_some(games):
    results = studied(Giver(any_card), games)
    assert results["interval"][0] == 0
    assert results["bits"] < results["plain"] / 8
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


def test_a_sample_that_is_far_too_small_still_has_the_truth_in_its_interval():
    policy = Giver(lambda views, seeds: signal(views[:, HAND]))
    few, many = studied(policy, 20), studied(policy, 400)
    assert few["interval"][0] < many["bits"] < few["interval"][1]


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


class NeedsTheGift:
    """Plays its first legal move where it does not know the gift. It looks for it in the hands that it has seen."""

    def __init__(self):
        self.kept = []

    def act_batch(self, views, masks, seeds):
        actions, is_gift = GREEDY.act_batch(views, masks, seeds), masks[:, GIVE].any(axis=1)
        self.kept += [*views[is_gift, HAND]]
        return np.where(is_gift | views[:, RECEIVED].any(axis=1) | bool(self.kept), actions, masks.argmax(axis=1))


def test_a_policy_that_reads_the_gift_loses_without_it_whatever_it_keeps():
    untold = studied(NeedsTheGift(), 200, rules=Rules(pawns=2, track_length=48))["untold"]
    assert untold["interval"][1] < 0.45
    assert untold["loss"] == 0.5 - untold["win_rate"]


class TakesGames:
    def act(self, game):
        return game.legal_actions()[-1]


class Remembers:
    def initial_memory(self, count):
        return np.zeros(count)

    def act_with_memory(self, views, masks, events, memory):
        return GREEDY(views, masks), memory


def counts_on_a_gift(views, masks):
    assert views[masks[:, ACTION_KINDS["move"]].any(axis=1), RECEIVED].any(axis=1).all(), "no gift"
    return GREEDY(views, masks)


@pytest.mark.parametrize(
    ("policy", "cause"),
    [(TakesGames(), "history"), (("greedy", Remembers()), "Remembers has a memory"), (counts_on_a_gift, "no gift")],
)
def test_a_policy_that_cannot_be_left_untold_gets_all_but_that_figure(policy, cause):
    results = studied(policy, 2)
    assert list(results["untold"]) == ["refused"]
    assert cause in in_words(results)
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
