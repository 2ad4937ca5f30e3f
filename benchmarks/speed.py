"""Steps a second, beside other environments, in one run with interleaved repeats: `make bench`."""

import argparse
import json
import os
import platform
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

from tabulate import tabulate
from tqdm import tqdm

import gnak_env
from benchmarks import peers, subjects
from benchmarks.subjects import Subject
from gnak_env.extras import require_extra

BATCH, TWO_THREADS, GAME = "GameBatch, 100,000 games", "GameBatch, 100,000 games, two threads", "Game"
SMALL_BATCH, MEDIUM_BATCH = "GameBatch, 1,000 games", "GameBatch, 10,000 games"
AEC, VEC_ENV, DUMMY = "PettingZoo env()", "TeamVecEnv, 1,024 games", "DummyVecEnv over TeamEnv, 1,024 games"
FILL, MATCH = "Only filling the arrays of 100,000 games", "A match of greedy against greedy"
MAEDN, PGX, TIC_TAC_TOE = "OpenSpiel maedn, in place", "Pgx backgammon", "PettingZoo tic-tac-toe"
MAEDN_NO_MASK, MAEDN_LISTS = "OpenSpiel maedn, in place, no mask", "OpenSpiel maedn, as lists"
CLASSIC = "PettingZoo's fastest classic, unwrapped"

# Where there are several ways to run a path, its fastest counts.
OURS: dict[str, dict[str, Callable[[], Subject]]] = {
    FILL: {"": lambda: subjects.fill_only(100_000)},
    TWO_THREADS: {"": lambda: subjects.batch(100_000, threads=2)},
    BATCH: {"": lambda: subjects.batch(100_000)},
    SMALL_BATCH: {"": lambda: subjects.batch(1000)},
    MEDIUM_BATCH: {"": lambda: subjects.batch(10_000)},
    MATCH: {"": subjects.greedy_match},
    VEC_ENV: {"": subjects.native_vec_env},
    DUMMY: {"": subjects.dummy_vec_env},
    GAME: {"": subjects.single_game},
    AEC: {"": lambda: subjects.agent_iter(gnak_env.env())},
}
PEERS: dict[str, dict[str, Callable[[], Subject]]] = {
    MAEDN: {"": lambda: peers.open_spiel_maedn(in_place=True, with_mask=True)},
    MAEDN_NO_MASK: {"": lambda: peers.open_spiel_maedn(in_place=True, with_mask=False)},
    MAEDN_LISTS: {"": lambda: peers.open_spiel_maedn(in_place=False, with_mask=True)},
    PGX: {"256 games": lambda: peers.pgx_backgammon(256), "4,096 games": lambda: peers.pgx_backgammon(4096)},
    TIC_TAC_TOE: {"": lambda: peers.pettingzoo_classic("tictactoe-v3")},
    CLASSIC: {
        "tic-tac-toe": lambda: peers.pettingzoo_classic("tictactoe-v3", raw=True),
        "connect four": lambda: peers.pettingzoo_classic("connect_four-v3", raw=True),
        "rock paper scissors": lambda: peers.pettingzoo_classic("rps-v2", raw=True),
    },
}
RATIOS = [
    (BATCH, MAEDN),
    (BATCH, MAEDN_LISTS),
    (BATCH, PGX),
    (TWO_THREADS, BATCH),
    (GAME, MAEDN_NO_MASK),
    (GAME, MAEDN_LISTS),
    (AEC, TIC_TAC_TOE),
    (AEC, CLASSIC),
    (VEC_ENV, DUMMY),
    (SMALL_BATCH, BATCH),
    (MEDIUM_BATCH, BATCH),
    (BATCH, MATCH),
    (FILL, BATCH),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=15)
    parser.add_argument("--seconds", type=float, default=0.2, help="for each path in each repeat")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--out", type=Path, default=Path("build/bench"), help="folder for speed.json and speed.png")
    arguments = parser.parse_args()
    require_extra("bench", "matplotlib", "stable_baselines3", *(() if arguments.no_peers else ("pyspiel", "pgx")))

    rates = measure(OURS if arguments.no_peers else OURS | PEERS, arguments.repeats, arguments.seconds)
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
        memory = fresh_process.submit(step_a_million_games).result()
    results = {"version": 1, "machine": describe_machine(not arguments.no_peers), **summarise(rates), "memory": memory}
    arguments.out.mkdir(parents=True, exist_ok=True)
    (arguments.out / "speed.json").write_text(json.dumps(results, indent=2) + "\n")
    draw_chart(results, arguments.out / "speed.png")
    paths = [(name, path["way"], round(path["median"])) for name, path in results["paths"].items()]
    print(tabulate(paths, ["path", "fastest way", "steps a second"], intfmt=","), end="\n\n")
    print(tabulate(results["ratios"], "keys", floatfmt=".2f"), end="\n\n")
    print(tabulate(memory.items()))


def measure(
    paths: dict[str, dict[str, Callable[[], Subject]]], repeats: int, seconds: float
) -> dict[str, dict[str, list[float]]]:
    """Steps a second, by path, way and repeat. Each repeat runs every path, so that noise falls on all alike."""
    ready = [(name, way, set_up()) for name, ways in tqdm(paths.items(), "set-up") for way, set_up in ways.items()]
    rates: dict[str, dict[str, list[float]]] = {name: {way: [] for way in ways} for name, ways in paths.items()}
    for _, _, play in ready:
        play()
    for _ in tqdm(range(repeats), "repeats"):
        for name, way, play in ready:
            steps, start = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - start) < seconds:
                steps += play()
            rates[name][way].append(steps / elapsed)
    return rates


def summarise(rates: dict[str, dict[str, list[float]]]) -> dict[str, Any]:
    paths: dict[str, Any] = {}
    for name, ways in rates.items():
        way = max(ways, key=lambda way: median(ways[way]))
        paths[name] = {"way": way, "median": median(ways[way]), "repeats": [round(rate) for rate in ways[way]]}
    ratios = []
    for top, bottom in RATIOS:
        if top in paths and bottom in paths:
            each = [a / b for a, b in zip(paths[top]["repeats"], paths[bottom]["repeats"], strict=True)]
            ratios.append({"path": top, "over": bottom, "median": median(each), "least": min(each), "most": max(each)})
    return {"paths": paths, "ratios": ratios}


def step_a_million_games() -> dict[str, int]:
    batch = gnak_env.GameBatch(10**6)
    for _ in range(10):
        batch.step(batch.random_actions())
    return {"state_bytes": batch.states.itemsize, "megabytes_for_a_million_games": resident_megabytes()}


def resident_megabytes() -> int:
    """Of this process now, on Linux; elsewhere, its peak."""
    statistics = Path("/proc/self/statm")
    if statistics.exists():
        return int(statistics.read_text().split()[1]) * resource.getpagesize() // 10**6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 10**6


def describe_machine(with_peers: bool) -> dict[str, Any]:
    packages = ["numpy", "numba", "gymnasium", "pettingzoo", "stable_baselines3"]
    versions = {name: version(name) for name in packages + (["open_spiel", "pgx", "jax"] if with_peers else [])}
    return {"processor": platform.machine(), "cores": os.cpu_count(), "python": platform.python_version(), **versions}


def draw_chart(results: dict[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure

    shown = [name for name in (TWO_THREADS, BATCH, VEC_ENV, GAME, AEC, *PEERS) if name in results["paths"]]
    rates = dict(sorted(((name, results["paths"][name]["median"]) for name in shown), key=lambda entry: entry[1]))
    figure = Figure(figsize=(8.5, 4), layout="constrained")
    axes = figure.subplots()
    colours = ["#a9a4ad" if name in PEERS else "#7a3b82" for name in rates]
    bars = axes.barh(
        [name if name in PEERS else f"Gnak Gnak: {name}" for name in rates], [*rates.values()], color=colours
    )
    axes.bar_label(bars, [f"{float(f'{rate:.3g}'):,.0f}" for rate in rates.values()], padding=4)
    axes.set(xscale="log", xlim=(1e3, max(rates.values()) * 8), xlabel="steps a second (log scale)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    main()
