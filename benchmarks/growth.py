"""Time and memory at the usual size of each input, and at ten times that."""

import json
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tabulate import tabulate

from agents import load_policy, play_match
from agents.network.design import FeatureDesign
from agents.policies.network import NetworkPolicy
from gnak_env import Game, GameBatch, Record, Rules, read_records

REPEATS = 3


def match(games: int, folder: Path) -> Callable[[], Any]:
    return lambda: play_match("greedy", "random", games, batch_size=1000)


def batch(games: int, folder: Path) -> Callable[[], Any]:
    return lambda: GameBatch(games)


def position_file(size: int, folder: Path) -> Callable[[], Any]:
    (path := folder / "position.json").write_text(json.dumps(Game().to_position()).ljust(size))
    return lambda: Game.from_file(path)


def record_file(games: int, folder: Path) -> Callable[[], Any]:
    game, actions, greedy = Game(), [], load_policy("greedy")
    while game.to_move:
        actions.append(greedy.act(game))
        game.step(actions[-1])
    (path := folder / "games.jsonl").write_text(f"{Record(0, actions).to_json()}\n" * games)
    return lambda: sum(1 for _ in read_records(path))


def weights_file(units: int, folder: Path) -> Callable[[], Any]:
    design = FeatureDesign((units, 32))
    NetworkPolicy(design.initial_weights(0), Rules(), design).save(path := folder / "weights.safetensors")
    return lambda: load_policy(path)


INPUTS = {
    "games in a match": (match, 2000),
    "games in a new batch": (batch, 65_536),
    "bytes in a position file": (position_file, 2000),
    "games in a record file": (record_file, 200),
    "units in a weights file": (weights_file, 100),
}


def cost(call: Callable[[], Any]) -> tuple[float, int]:
    """The least time, and the peak of allocated bytes."""
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(seconds), peak


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, (set_up, size) in INPUTS.items():
            usual, tenfold = (cost(set_up(scale * size, Path(folder))) for scale in (1, 10))
            rows.append((name, size, tenfold[0] / usual[0], tenfold[1] / usual[1]))
    print(tabulate(rows, ["input", "usual", "time at 10x", "memory at 10x"], floatfmt=".1f"))


if __name__ == "__main__":
    main()
