"""What the calls for users' agents cost, as ratios within one run."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from tabulate import tabulate

import agents
from gnak_env import GameBatch, afterstates, move_results, read_examples, read_records

GAMES, STEPS, REPEATS = 1000, 20, 15


def stepping(history: bool = False, games: int = GAMES, threads: int = 1, steps: int = STEPS) -> Callable[[], Any]:
    batch = GameBatch(games, threads=threads, history=history)

    def play() -> None:
        for _ in range(steps):
            batch.step(batch.random_actions())

    for _ in range(2000 // steps):  # new games are cheaper
        play()
    return play


def main() -> None:
    batch, champion = GameBatch(GAMES), agents.load_policy("champion")
    for _ in range(500):
        batch.step(champion(batch.observations, batch.masks))  # type: ignore[operator]
    with tempfile.TemporaryDirectory() as folder:
        agents.evaluate(
            "greedy", "greedy", games=400, distinct_deals=True, record=(path := Path(folder, "games.jsonl"))
        )
        records = list(read_records(path))
        calls: dict[str, Callable[[], Any]] = {
            "a batch step": stepping(),
            "a batch step with history": stepping(history=True),
            "move_results": lambda: [len(move_results(batch.observations).rows) for _ in range(STEPS)],
            "afterstates": lambda: [len(afterstates(batch.observations).rows) for _ in range(STEPS)],
            "read_examples": lambda: [len(examples.actions) for examples in read_examples(path)],
            "Record.examples": lambda: [len(record.examples().actions) for record in records],
            "read_records and Record.examples": lambda: [len(each.examples().actions) for each in read_records(path)],
            "4,096 games on one thread": stepping(games=4096, steps=200),
            "on two": stepping(games=4096, threads=2, steps=200),
        }
        seconds: dict[str, list[float]] = {name: [] for name in calls}
        for _ in range(1 + REPEATS):  # the first one compiles
            for name, call in calls.items():
                start = time.perf_counter()
                call()
                seconds[name].append(time.perf_counter() - start)
    names = list(calls)
    pairs = [*((name, names[0]) for name in names[1:4]), *((name, "read_examples") for name in names[5:7]), names[7:]]
    ratios = [[a / b for a, b in zip(seconds[top][1:], seconds[bottom][1:], strict=True)] for top, bottom in pairs]
    rows = [[*pair, median(each), min(each), max(each)] for pair, each in zip(pairs, ratios, strict=True)]
    print(tabulate(rows, ["this", "against this", "times as long", "least", "most"], floatfmt=".2f"))


if __name__ == "__main__":
    main()
