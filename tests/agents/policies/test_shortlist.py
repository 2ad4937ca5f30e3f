"""The turns that a network gets to score, where it does not get all."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from agents.policies.shortlist import shortlist
from gnak_env import GameBatch
from gnak_env.engine.actions import ACTION_CARD
from gnak_env.engine.afterstates import CHOICES
from gnak_env.results import list_turns


def by_card(turns):
    return Counter(zip(turns.rows.tolist(), ACTION_CARD[turns.actions].tolist(), strict=True))


def as_set(turns):
    return {(row, action, state["pawns"].tobytes()) for row, action, state in zip(*turns[:3], strict=True)}


@settings(max_examples=5)
@given(st.integers(0, 2**32), st.integers(1, 4))
def test_it_keeps_true_turns_and_enough_for_each_card(seed, most):
    batch = GameBatch(128, seed)
    for _ in range(150):
        batch.step(batch.random_actions())
    every = list_turns(batch.observations, CHOICES)
    counts, turns = by_card(every), as_set(every)
    kept = shortlist(every, most)
    assert as_set(kept) < turns
    assert all(by_card(kept)[key] >= min(count, most) for key, count in counts.items())
