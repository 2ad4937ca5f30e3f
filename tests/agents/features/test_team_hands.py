"""The teams of benchmarks/team_hands.py play with open hands, and must read only what each is meant to."""

import numpy as np
import pytest

from agents import load_policy
from agents.features.groups import GROUPS
from agents.network.design import ALL_FEATURES, FeatureDesign
from agents.policies.network import NetworkPolicy
from benchmarks.team_hands import RULES, groups_of
from gnak_env import CARDS, GameBatch, observation_layout
from gnak_env.rules import PHASES

FIELDS = observation_layout(RULES)
OPPONENTS, PARTNER = (1, 3), (2,)


@pytest.fixture(scope="module")
def views():
    """Every decision of some whole games."""
    batch, greedy, seen = GameBatch(6, 1, RULES), load_policy("greedy"), []
    for _ in range(500):
        seen.append(batch.observations.copy())
        batch.step(greedy(batch.observations, batch.masks))
    return np.concatenate(seen)


def with_other_cards(views, seats):
    """These seats' hands and unseen gifts move up by some ranks."""
    changed, is_exchange = views.copy(), views[:, FIELDS["phase"].start] == PHASES.index("exchange")
    for seat in seats:
        for name in ("hands", "gifts"):
            rows = is_exchange if name == "gifts" and seat in PARTNER else slice(None)
            cards = slice(first := FIELDS[name].start + seat * len(CARDS), first + len(CARDS))
            changed[rows, cards] = np.roll(views[rows, cards], 2 + seat, axis=1)
    return changed


def reads(groups, views, seats):
    """The share of decisions, in the exchange and in play, in which a network notices those seats' cards."""
    design, generator = FeatureDesign((16,), features=(*ALL_FEATURES, *groups)), np.random.default_rng(0)
    weights = design.initial_weights(0)
    weights["narrow"] += generator.normal(0, 0.1, weights["narrow"].shape)
    network = NetworkPolicy(weights, RULES, design)
    differs = (network.rate_batch(views) != network.rate_batch(with_other_cards(views, seats))).any(axis=1)
    phases = np.array(PHASES)[views[:, FIELDS["phase"].start]]
    return differs[phases == "exchange"].mean(), differs[phases != "exchange"].mean()


@pytest.mark.parametrize("sight", [None, "in-play", "always"])
def test_a_team_reads_its_partners_cards_when_it_should_and_never_the_opponents(sight, views, monkeypatch):
    groups = groups_of(sight) if sight else {}
    for name, group in groups.items():
        monkeypatch.setitem(GROUPS, name, group)
    assert reads(groups, views, OPPONENTS) == (0, 0)
    in_exchange, in_play = reads(groups, views, PARTNER)
    assert in_exchange > 0.9 if sight == "always" else in_exchange == 0
    assert in_play > 0.5 if sight else in_play == 0


def test_a_network_that_does_read_the_opponents_cards_is_found_out(views):
    assert min(reads(["open"], views, OPPONENTS)) > 0.5
