"""What the gift and the hidden cards are worth to a team, and how long a game is for each number of pawns."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np

import agents
from agents.evaluation.comparison.means import margin
from agents.network.gated.design import FIRST_FEATURES
from agents.policies.uniform import RandomPolicy
from benchmarks.ingredients import trained
from gnak_env import ACTION_KINDS, Rules
from gnak_env.engine import Array

MATCH_SEED = 6_000_011
RULES = {"usual": Rules(), "no-exchange": Rules(exchange=False), "open": Rules(open_hands=True)}


class GivesAtRandom:
    is_stateless = True

    def __init__(self, run: str) -> None:
        self._policy: Any = agents.load_policy(run)
        self._random = RandomPolicy()

    def act_batch(self, observations: Array, masks: Array, seeds: Array) -> Array:
        is_gift = masks[:, ACTION_KINDS["give"]].any(axis=1)
        return np.where(is_gift, *(each.act_batch(observations, masks, seeds) for each in (self._random, self._policy)))


def features_for(rules: Rules) -> tuple[str, ...]:
    return (*FIRST_FEATURES, *["open"] * rules.open_hands)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000, help="of each run (default: %(default)s)")
    parser.add_argument("--seeds", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--games", type=int, default=1000, help="of each match (default: %(default)s)")
    parser.add_argument("--out", type=Path, default=Path("runs/rule-options"), help="keeps the runs")
    arguments = parser.parse_args()
    usual, no_exchange, open_hands = (
        trained(arguments.out / name, arguments.seeds, steps=arguments.steps, rules=rules, features=features_for(rules))
        for name, rules in RULES.items()
    )
    questions: dict[str, tuple[list[Any], list[Any], str]] = {
        "the champion, against itself giving at random": (["champion"], [GivesAtRandom("champion")], "usual"),
        "choosing the gift, against giving at random": (usual, [GivesAtRandom(run) for run in usual], "usual"),
        "trained with the exchange, against without": (usual, no_exchange, "usual"),
        "the same, in the game with no exchange": (usual, no_exchange, "no-exchange"),
        "reading open hands, against not": (open_hands, usual, "open"),
    }
    for question, (firsts, seconds, rules) in questions.items():
        matches = [
            agents.play_match(first, second, arguments.games, MATCH_SEED, RULES[rules], threads=2)
            for first, second in zip(firsts, seconds, strict=True)
        ]
        mean, half = (
            np.mean([match.win_rate for match in matches]),
            margin(np.array([each.by_deals for each in matches])),
        )
        print(json.dumps({"question": question, "win_rate": mean, "interval": [mean - half, mean + half]}), flush=True)

    smaller: list[dict[str, Any]] = [*({"pawns": pawns} for pawns in range(1, 5)), {"exchange": False}]
    for options in smaller:
        lengths = {
            name: agents.evaluate(name, name, games=arguments.games, seed=MATCH_SEED, rules=options)["policies"][0]
            for name in ("random", "greedy", "champion")
        }
        print(json.dumps(options | {name: round(each["game_length"]) for name, each in lengths.items()}), flush=True)


if __name__ == "__main__":
    main()
