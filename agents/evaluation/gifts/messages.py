"""What gifts tell the partner about the cards that the giver keeps."""

from typing import Any

import numpy as np

from agents.evaluation.gifts.situations import SITUATIONS
from agents.evaluation.stats.information import Information, information
from gnak_env import CARDS
from gnak_env.engine import Array
from gnak_env.engine.state import LARGE_HAND, NUM_RANKS

_MOST_GROUPS = 50  # of games, for the jackknife
_RANDOM_DRAWS = 4  # the baseline is their mean, so it adds little noise
_EACH_RANK = np.eye(NUM_RANKS, dtype=bool)


def messages(gifts: Array, questions: Array, is_pair: bool, seed: int) -> dict[str, Any]:
    """A question has a truth for each rank, and asks whether the giver keeps any card of those."""
    generator, held = np.random.default_rng(seed), gifts["hand"].cumsum(axis=1, dtype=np.int8)
    at_random = [(held <= generator.integers(held[:, -1:])).sum(axis=1) for _ in range(_RANDOM_DRAWS)]
    cards = [gifts["card"], *at_random]
    kept = [gifts["hand"] > _EACH_RANK[each] for each in cards]

    # The partner also knows the size of the hand, and in a pair which of the two policies is giving.
    kinds = 4 if is_pair else 2
    known = gifts["situation"] * kinds + (held[:, -1] == LARGE_HAND) + 2 * is_pair * (gifts["seat"] // 2)
    groups = min(gifts["game"].max() + 1, _MOST_GROUPS)

    def counts_for(asked: Array) -> Array:
        """By the way of giving, group, situation, the rest of what is known, card and answers."""
        shape = groups, len(SITUATIONS) * kinds, NUM_RANKS, 2 ** len(asked)
        answers = [sum(ranks[:, one].any(axis=1) << bit for bit, one in enumerate(asked)) for ranks in kept]
        cells = (
            np.ravel_multi_index((gifts["game"] % groups, known, *each), shape)
            for each in zip(cards, answers, strict=True)
        )
        counts = np.array([np.bincount(each, minlength=np.prod(shape)) for each in cells])
        return counts.reshape(len(cards), groups, len(SITUATIONS), kinds, *shape[2:])

    counts = counts_for(questions)
    by_card = counts[0].sum(axis=(0, 1, 2))
    is_yes = np.arange(by_card.shape[1]) >> np.arange(len(questions))[:, None] & 1
    return {
        **_information_in(counts)._asdict(),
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
