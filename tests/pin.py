"""Stores how built-in policies play, for test_release.py: `python -m tests.pin NAME...`. A name is pinned once."""

import json
import sys
from pathlib import Path

import numpy as np

from agents import load_policy, play_match
from gnak_env import read_records

PINS = Path(__file__).parent / "data" / "release"
MATCH_GAMES, MATCH_SEED = 40, 12


def decisions(policy):
    """For each stored game that the policy can play: its line, and the arguments of `act_batch`."""
    for line, record in enumerate(read_records(PINS / "games.jsonl"), 1):
        try:
            policy.check_rules(record.rules)
        except ValueError:
            continue
        every = 9 if policy.name.startswith("search") else 1
        observations, masks, *_ = (column[::every] for column in record.examples())
        yield str(line), (observations, masks, np.arange(len(masks), dtype=np.uint64))


def totals(name):
    """Of a match against random, which depend on every move, on the deals and on how the seeds are derived."""
    return play_match(name, "random", MATCH_GAMES, MATCH_SEED).events.tolist()


def pin(name, file):
    policy = load_policy(name, seed=3)
    pinned = {"choices": {line: policy.act_batch(*views).tolist() for line, views in decisions(policy)}}
    if name in ("random", "greedy", "heuristic"):  # a network's rounding differs between processors
        pinned["totals"] = totals(name)
    with open(file, "x") as out:
        print(json.dumps(pinned, separators=(",", ":")), file=out)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        pin(name, PINS / f"{name.replace(':', '-')}.json")
