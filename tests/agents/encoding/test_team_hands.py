"""The teams of benchmarks/team_hands.py play with open hands, and must read only what each is meant to."""

import numpy as np
import pytest

from agents import load_policy
from agents.encoding.groups import GROUPS
from agents.network.gated.design import FIRST_FEATURES, FeatureDesign
from agents.policies.network import NetworkPolicy
from benchmarks.team_hands import RULES, SeesInPlay, groups_of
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


def network_with(groups):
    design, generator = FeatureDesign((16,), features=(*FIRST_FEATURES, *groups)), np.random.default_rng(0)
    weights = {name: each + generator.normal(0, 0.1, each.shape) for name, each in design.initial_weights(0).items()}
    return NetworkPolicy({name: each.astype(np.float32) for name, each in weights.items()}, RULES, design)


@pytest.fixture
def teams(monkeypatch):
    for name, group in (groups_of("blind") | groups_of("seeing")).items():
        monkeypatch.setitem(GROUPS, name, group)
    return {team: network_with(groups_of(team)) for team in ("blind", "seeing")}


def noticed(answer, views, seats):
    """The share of decisions, in the exchange and in play, in which the answer follows those seats' cards."""
    differs = (answer(views) != answer(with_other_cards(views, seats))).reshape(len(views), -1).any(axis=1)
    phases = np.array(PHASES)[views[:, FIELDS["phase"].start]]
    return differs[phases == "exchange"].mean(), differs[phases != "exchange"].mean()


def test_one_team_reads_its_partners_cards_and_neither_reads_the_opponents(teams, views):
    assert noticed(teams["blind"].rate_batch, views, OPPONENTS + PARTNER) == (0, 0)
    assert noticed(teams["seeing"].rate_batch, views, OPPONENTS) == (0, 0)
    assert min(noticed(teams["seeing"].rate_batch, views, PARTNER)) > 0.6


def test_a_team_that_sees_in_play_gives_blind(teams, views):
    masks, seeds = np.isfinite(teams["blind"].rate_batch(views)), np.zeros(len(views), np.uint64)
    in_exchange, in_play = noticed(lambda seen: SeesInPlay(**teams).act_batch(seen, masks, seeds), views, PARTNER)
    assert in_exchange == 0
    assert in_play > 0.05


def test_a_network_that_does_read_the_opponents_cards_is_found_out(views):
    assert min(noticed(network_with(["open"]).rate_batch, views, OPPONENTS)) > 0.5
