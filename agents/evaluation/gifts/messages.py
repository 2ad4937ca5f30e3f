"""What gifts tell the partner about the cards that the giver keeps."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from agents.evaluation.gifts.situations import SITUATIONS
from agents.evaluation.stats.information import Information, information
from gnak_env import CARDS
from gnak_env.engine import Array
from gnak_env.engine.state import LARGE_HAND, NUM_RANKS, NUM_SUITS

_MOST_GROUPS = 50  # of games, for the jackknife
_MOST_GROUPS_FOR_HANDS = 10  # each has a large table
_RANDOM_DRAWS = 4  # of a rank in the hand, as `random` gives. The baseline is their mean, so it adds little noise
_HAND_DIGITS = (NUM_SUITS + 1) ** np.arange(NUM_RANKS)
_EACH_RANK = np.eye(NUM_RANKS, dtype=bool)


def messages(gifts: Array, questions: Array, roles: Array, seed: int) -> dict[str, Any]:
    """A question has a truth for each rank, and asks whether the giver keeps any card of those."""
    generator, held = np.random.default_rng(seed), (gifts["hand"] > 0).cumsum(axis=1, dtype=np.int8)
    at_random = [(held <= generator.integers(held[:, -1:])).sum(axis=1) for _ in range(_RANDOM_DRAWS)]
    cards = [gifts["card"], *at_random]
    kept = [gifts["hand"] - _EACH_RANK[each] for each in cards]

    # The partner also knows the size of the hand, and the role of the giver's seat.
    kind, kinds = (gifts["hand"].sum(axis=1) == LARGE_HAND) + 2 * roles[gifts["seat"]], 2 * (roles.max() + 1)

    def count(answers: Sequence[Array], size: int, situation: Array, situations: int, most_groups: int) -> Array:
        """By the way of giving, group, situation, the rest of what is known, card and answer."""
        shape = min(gifts["game"].max() + 1, most_groups), situations, kinds, NUM_RANKS, size
        cells = (
            np.ravel_multi_index((gifts["game"] % shape[0], situation, kind, *each), shape)
            for each in zip(cards, answers, strict=True)
        )
        return np.array([np.bincount(each, minlength=np.prod(shape)).reshape(shape) for each in cells])

    def counts_for(asked: Array) -> Array:
        answers = [(hands @ asked.T > 0) @ (1 << np.arange(len(asked))) for hands in kept]
        return count(answers, 2 ** len(asked), gifts["situation"], len(SITUATIONS), _MOST_GROUPS)

    # There are so many hands that the situations must share a table.
    known, hands = np.unique([each @ _HAND_DIGITS for each in kept], return_inverse=True)
    in_one = np.zeros_like(kind), 1, _MOST_GROUPS_FOR_HANDS
    whole_hand = _information_in(count([*hands.reshape(len(kept), -1)], len(known), *in_one))

    counts = counts_for(questions)
    by_card = counts[0].sum(axis=(0, 1, 2))
    is_yes = np.arange(by_card.shape[1]) >> np.arange(len(questions))[:, None] & 1
    return {
        **_information_in(counts)._asdict(),
        "whole_hand": whole_hand._asdict(),
        "gifts": len(gifts),
        "shares": _by_card(by_card.sum(axis=1), len(gifts)),
        "situations": [
            {"situation": name, **_in_situation(counts[:, :, index : index + 1])}
            for index, name in enumerate(SITUATIONS)
            if counts[0, :, index].any()
        ],
        "about": [
            {"ranks": np.compress(question, CARDS).tolist(), "kept_after": _by_card(by_card @ yes, by_card.sum(axis=1))}
            for question, yes in zip(questions, is_yes, strict=True)
        ],
        "bits_by_rank": {
            card: _information_in(counts_for(rank[None])).bits for card, rank in zip(CARDS, _EACH_RANK, strict=True)
        },
    }


def _in_situation(counts: Array) -> dict[str, Any]:
    given, found = counts[0].sum(axis=(0, 1, 2, 4)), _information_in(counts)
    shares = _by_card(given, given.sum())
    return {"gifts": int(given.sum()), "shares": shares, "bits": found.bits, "interval": found.interval}


def _information_in(counts: Array) -> Information:
    tables = counts.reshape(*counts.shape[:2], -1, *counts.shape[-2:])
    return information(tables[0], tables[1:])


def _by_card(counts: Array, totals: Array | int) -> dict[str, float | None]:
    """Each card's count as a share of its total, or None if that is 0."""
    pairs = zip(CARDS, counts, np.broadcast_to(totals, NUM_RANKS), strict=True)
    return {card: float(count / total) if total else None for card, count, total in pairs}
