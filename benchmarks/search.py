"""What each search adds to champion-3's own choices, on priced decisions that are not the exam's, and in what time."""

import argparse
import time
from typing import Any

import numpy as np

from agents import load_policy
from agents.evaluation.teams import derived_seed
from benchmarks.exam_set import JUDGE, draw_decisions, price_moves

SEARCHES = ["search@champion-3", "search-2", "search-2:16", "search-2:10"]
_AT_ONCE = 32  # decisions, as in a match


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("searches", nargs="*", default=SEARCHES, help="the others are compared with the first")
    parser.add_argument("--decisions", type=int, default=5000)
    parser.add_argument("--worlds", type=int, default=64, help="the play-outs that price a move")
    parser.add_argument("--seed", type=int, default=20270103)
    arguments = parser.parse_args()

    policies: list[Any] = [load_policy(name) for name in (JUDGE, *arguments.searches)]
    (judge, *searches), rows = policies, np.arange(arguments.decisions)
    _, games = draw_decisions(judge, np.array([derived_seed(arguments.seed, row) for row in rows], np.uint64))
    views, masks, seeds = games.observations, games.masks, games.decision_seeds()
    own, chosen, seconds = judge(views, masks), np.empty((len(searches), len(rows)), int), np.zeros(len(searches))
    for search in searches:
        search(views[:_AT_ONCE], masks[:_AT_ONCE])  # loads its kernels
    for part in np.split(rows, rows[_AT_ONCE::_AT_ONCE]):
        for index, search in enumerate(searches):
            start = time.process_time()
            chosen[index, part] = search.act_batch(views[part], masks[part], part)
            seconds[index] += time.process_time() - start

    priced = np.zeros_like(masks)
    priced[rows, chosen] = priced[rows, own] = (chosen != own).any(axis=0)
    prices = np.nan_to_num(price_moves(judge, views, priced, seeds, arguments.worlds).mean(axis=2))
    gains = 1000 * (prices[rows, chosen] - prices[rows, own])

    print("| search | gain | over the first's | ms | time over the first's |\n|---|---|---|---|---|")
    for search, gain, spent in zip(searches, gains, seconds, strict=True):
        ratio = gain.mean() / gains[0].mean()
        error, of_ratio = 1.96 * np.std([gain, (gain - ratio * gains[0]) / gains[0].mean()], axis=1) / len(rows) ** 0.5
        print(
            f"| `{search.name}` | {gain.mean():.2f} ± {error:.2f} | {ratio:.2f} ± {of_ratio:.2f} "
            f"| {1000 * spent / len(rows):.1f} | {spent / seconds[0]:.2f} |"
        )


if __name__ == "__main__":
    main()
