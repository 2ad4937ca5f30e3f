"""The processor time of the public calls: each on a small and a large input, and some against a yardstick."""

import argparse
import io
import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pettingzoo
from tabulate import tabulate

import agents
import gnak_env
from agents.network.gated.design import FeatureDesign
from agents.policies.network import NetworkPolicy
from benchmarks.subjects import agent_iter
from gnak_env import Game, GameBatch, Record, Rules, TeamEnv, TeamVectorEnv, read_examples, read_records
from gnak_env.records.export import write_parquet
from gnak_env.render import render_rgb, render_svg

Call = Callable[[], Any]
FOLDER = tempfile.TemporaryDirectory()


def batch(games: int, **options: Any) -> GameBatch:
    made = GameBatch(games, **options)
    for _ in range(100):  # new games are cheaper
        made.step(made.random_actions())
    return made


def game(moves: int) -> Game:
    made, random = Game(), np.random.default_rng(0)
    for _ in range(moves):
        made.step(random.choice(made.legal_actions()))
    return made


def records(games: int) -> Path:
    (path := Path(FOLDER.name, "games.jsonl")).unlink(missing_ok=True)
    agents.evaluate("greedy", "random", games=games, record=path)
    return path


def position(size: int) -> Path:
    (path := Path(FOLDER.name, "position.json")).write_text(json.dumps(Game().to_position()).ljust(size))
    return path


def weights(units: int) -> Path:
    design, path = FeatureDesign((units, 32)), Path(FOLDER.name, "weights.safetensors")
    NetworkPolicy(design.initial_weights(0), Rules(), design).save(path)
    return path


def vector_env(games: int) -> TeamVectorEnv:
    (env := TeamVectorEnv(games)).reset(seed=0)
    return env


def step(games: GameBatch) -> None:
    games.step(games.random_actions())


@cache
def policy(name: str) -> Any:
    return agents.load_policy(name)


# For each kind of input: how it is made, a small and a large size, and the calls that take it.
CALLS: dict[str, tuple[Callable[[int], Any], int, int, dict[str, Callable[[Any], Any]]]] = {
    "moves of a game": (game, 7, 300, {
        "clone": Game.clone,
        "resample": lambda game: game.resample("rose"),
        "history": lambda game: game.history("rose"),
        "information_state": lambda game: game.information_state("rose"),
        "describe": lambda game: game.describe(game.legal_actions()[0]),
        "prompt": Game.prompt,
        "parse": lambda game: game.parse("1"),
        "to_position, from_position": lambda game: Game.from_position(game.to_position()),
        "pickling": lambda game: pickle.loads(pickle.dumps(game)),
        "str": str,
        "render_svg": render_svg,
        "render_rgb": render_rgb,
        "champion-3's act": lambda game: policy("champion-3").act(game),
    }),
    "games of a batch": (batch, 3, 10_000, {
        "step": step,
        "full_states": GameBatch.full_states,
        "move_results": lambda batch: gnak_env.move_results(batch.observations),
        "afterstates": lambda batch: gnak_env.afterstates(batch.observations),
        "pickling": lambda batch: pickle.loads(pickle.dumps(batch)),
        "greedy": lambda batch: policy("greedy")(batch.observations, batch.masks),
        "heuristic": lambda batch: policy("heuristic")(batch.observations, batch.masks),
        "champion-3": lambda batch: policy("champion-3")(batch.observations, batch.masks),
        "probabilities": lambda batch: policy("sampled@champion-3").probabilities(batch.observations, batch.masks),
    }),
    "games with history": (partial(batch, history=True), 3, 3000, {"step": step, "events": GameBatch.events}),
    "games with a tally": (partial(batch, tally=True), 3, 30_000, {"step": step, "tally": lambda batch: batch.tally}),
    "games of a TeamVectorEnv": (vector_env, 3, 3000, {"step": lambda env: env.step(env.action_masks().argmax(1))}),
    "games": (int, 2, 1000, {
        "GameBatch": GameBatch,
        "TeamVectorEnv": vector_env,
        "play_match": lambda games: agents.play_match("greedy", "random", games),
        "evaluate": lambda games: agents.evaluate("greedy", "random", games=games),
        "a Mixture's match": lambda games: agents.play_match(agents.Mixture(["greedy", "random"]), "random", games),
        "evaluate, with a record": records,
    }),
    "games in words": (int, 2, 6, {
        "a TextAgent's match": lambda games: agents.play_match(agents.TextAgent(lambda prompt: "1"), "greedy", games),
    }),
    "environments": (range, 1, 30, {
        "env, reset": lambda many: [agent_iter(gnak_env.env()) for _ in many],
        "TeamEnv, reset": lambda many: [TeamEnv().reset() for _ in many],
    }),
    "games of a record file": (records, 2, 200, {
        "read_records": lambda path: sum(1 for _ in read_records(path)),
        "read_examples": lambda path: sum(1 for _ in read_examples(path)),
        "read_records, Record.examples": lambda path: sum(1 for _ in map(Record.examples, read_records(path))),
        "read_starts": gnak_env.read_starts,
        "gnak export": lambda path: write_parquet(path, io.BytesIO(), False, int),
    }),
    "bytes of a position file": (position, 2000, 200_000, {"from_file": Game.from_file}),
    "units of a weights file": (weights, 32, 1000, {"load_policy": agents.load_policy}),
}  # fmt: skip


def seconds() -> float:
    """Of this process, and of the children that have ended."""
    return time.process_time() + sum(os.times()[2:4])


def cost(call: Call) -> tuple[float, float]:
    """The milliseconds of a call once it is compiled, and its peak of megabytes."""
    call()
    start, count = seconds(), 0
    while (spent := seconds() - start) < 0.03:
        call()
        count += 1
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return 1000 * spent / count, peak / 1e6


def sizes() -> str:
    rows = []
    for unit, (make, small, large, calls) in CALLS.items():
        costs = [[cost(partial(call, given)) for call in calls.values()] for given in map(make, (small, large))]
        for name, (quick, _), (slow, memory) in zip(calls, *costs, strict=True):
            rows.append((f"{small:,} and {large:,} {unit}", name, quick, slow, memory))
    return tabulate(rows, ["input", "call", "ms, small", "ms, large", "MB, large"], floatfmt=",.3f")


def frames(env: Any) -> Callable[[], int]:
    """Those of a video, in which each has a new move."""
    env.reset(seed=0)

    def film() -> int:
        for _ in range(100):
            if any(env.terminations.values()):
                env.reset()
            env.step(env.action_space(env.agent_selection).sample(env.last()[0]["action_mask"]))
            env.render()
        return 100

    return film


def python(code: str) -> Callable[[], int]:
    return lambda: 1 + subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.DEVNULL).returncode


def yardsticks(repeats: int = 9) -> str:
    """Each call returns how many things it did."""
    plain, four = agent_iter(gnak_env.env()), pettingzoo.make("aec", "classic/connect_four-v3", render_mode="rgb_array")
    pairs = {
        ("a frame of rgb_array", "one of connect four"): (frames(gnak_env.env("rgb_array")), frames(four)),
        ("an AEC step with tally", "a plain one"): (agent_iter(gnak_env.env(tally=True)), plain),
        ("an AEC step with events", "a plain one"): (agent_iter(gnak_env.env(events=True)), plain),
        ("gnak --help", "importing the engine and playing a move"): (
            python("from gnak_cli.program import main; main(['--help'])"),
            python("import gnak_env; game = gnak_env.Game(); game.step(game.legal_actions()[0])"),
        ),
    }

    def each(call: Callable[[], int]) -> float:
        start, count = seconds(), call()
        return (seconds() - start) / count

    ratios = {
        names: [each(ours) / each(other) for _ in range(1 + repeats)][1:] for names, (ours, other) in pairs.items()
    }
    rows = [(*names, median(values), min(values), max(values)) for names, values in ratios.items()]
    return tabulate(rows, ["this", "against this", "times as long", "least", "most"], floatfmt=".2f")


def main() -> None:
    parser, tables = argparse.ArgumentParser(description=__doc__), {"yardsticks": yardsticks, "sizes": sizes}
    parser.add_argument("table", choices=tables)
    print(tables[parser.parse_args().table]())


if __name__ == "__main__":
    main()
