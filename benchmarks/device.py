"""Checks and times all that runs on a device, within minutes. It exits with 1 if a check fails."""

import argparse
import csv
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch

import agents
from agents.hosting.cluster import usable_cores
from agents.network.modules.device import Device
from agents.storage.runs import fact_of
from agents.training.cores import for_cores
from agents.training.defaults import BY_DEVICE
from agents.training.loop import Loop
from agents.training.networks import import_network, untrained
from benchmarks.checkouts import ROOT, checkout_of, environment
from benchmarks.networks import Free, Large
from benchmarks.training import seconds_with_gil
from gnak_env import GameBatch, afterstates
from gnak_env.engine import Array

Figures = Iterator[tuple[str, float]]

PLAYED_ON_THE_CPU = "99a58c6"  # the last release in which a user's network did
MATCH_SEED = 20261225


class Bench:
    def __init__(self, device: str, seconds: float, folder: Path) -> None:
        self.device, self.seconds, self.folder = device, seconds, folder

    def train(self, name: str, **settings: Any) -> Path:
        return agents.train(out=self.folder / name, **{"minutes": self.seconds / 60, "device": self.device, **settings})

    def large(self) -> Figures:
        """A network of 1.6 million parameters, beside its own forward and backward passes."""
        run = self.train("large", network=Large, learning_rate=1e-3)
        alone = self._passes_alone(Large(), fact_of(run, "settings", "batch_size"), _views(run, Large))
        yield from (("decisions a second", _speed(run)), ("share of time that the device waits", _waiting(run)))
        yield "time of the run, over that of the passes alone", 1 / _speed(run) / alone

    def _passes_alone(self, network: torch.nn.Module, batch_size: int, views: Array) -> float:
        """Seconds for a decision with a choice: a forward pass for each turn, and both passes for one. On all cores."""
        turns, device = afterstates(views), Device(self.device)
        counts, network = np.bincount(turns.rows), network.to(device.where)
        rows = device.upload(turns.observations.take(range(4 * batch_size), axis=0, mode="wrap")).float()

        def forward() -> float:
            with torch.no_grad(), device.mixed_precision("auto"):
                return float(network(rows).sum())

        def both() -> float:
            with device.mixed_precision("auto"):
                total = network(rows[:batch_size]).sum()
            total.backward()
            return float(total.detach())

        return counts[counts > 1].mean() * _seconds(forward) / len(rows) + _seconds(both) / batch_size

    def free(self) -> Figures:
        """A network that costs nothing, with the device's own sizes and with those of a GPU."""
        run = self.train("free", network=Free)
        views = _views(run, Free)
        listing = len(views) / _seconds(lambda: afterstates(views))
        yield "decisions a second", _speed(run)
        yield "decisions a second of afterstates, on one core", listing
        settings = for_cores(
            {"network": "Free", "device": self.device, "steps": 1, **BY_DEVICE["cuda"]}, usable_cores()
        )
        with closing(Loop(settings, untrained(settings, import_network("Free", Free)))) as learner:
            torch.set_num_threads(1)
            for _ in range(6):  # until the games are at every stage
                learner.learn(learner.play(0), 0)
            seconds, steps = max(int(self.seconds / 3), 1), learner.counters["steps"]
            with_gil, start, processor = seconds_with_gil(seconds), time.perf_counter(), time.process_time()
            while (elapsed := time.perf_counter() - start) < seconds:
                learner.learn(learner.play(0), 0)
            work = (time.process_time() - processor) * seconds / elapsed
            torch.set_num_threads(usable_cores())
        yield "decisions a second, with the sizes of a GPU", (learner.counters["steps"] - steps) / elapsed
        yield "share of that work that holds the GIL", with_gil() / work

    def before(self) -> Figures:
        """The large network in the release that played its games on the CPU. It needs the git history."""
        release, run = checkout_of(PLAYED_ON_THE_CPU), self.folder / "before"
        flags = f"--network={ROOT}/benchmarks/networks.py:Large", f"--minutes={self.seconds / 60}", f"--out={run}"
        command = [sys.executable, "train.py", f"--device={self.device}", "--set=learning_rate=0.001", *flags]
        subprocess.run(command, cwd=release, env=environment(release), stdout=subprocess.DEVNULL, check=True)
        yield "decisions a second", _speed(run)

    def dense(self) -> Figures:
        """settings/gpu.toml: its speed, that it resumes and learns, and that the device plays it as the CPU does."""
        for is_compiled in (False, True):
            run = self.train(f"dense-{is_compiled}", config=ROOT / "settings/gpu.toml", compile=is_compiled)
            yield f"decisions a second, with compile = {is_compiled}", _speed(run)
            yield "share of time that the device waits", _waiting(run)
        agents.train(out=run, resume=True, minutes=1.2 * self.seconds / 60, compile=False)
        turns = afterstates(_views(run, None)[:256]).observations
        values = [agents.load_policy(run, device=device).value(turns) for device in ("cpu", self.device)]  # type: ignore[attr-defined]
        yield "largest difference from the CPU's values", (difference := np.abs(values[0] - values[1]).max())
        start = time.perf_counter()
        match = agents.evaluate(run, "greedy", games=1000, seed=MATCH_SEED, device=self.device)
        yield from (("win rate against greedy", match["win_rate"]), ("seconds for its 1,000 games", _since(start)))
        start, batch = time.perf_counter(), GameBatch(64)
        agents.Search(run, 8, device=self.device)(batch.observations, batch.masks)
        yield "seconds for search:8 on 64 decisions", _since(start)
        if difference > 1e-3 or (match["interval"][0] < 0.5 and fact_of(run, "spent", "steps") > 10**6):
            raise ValueError("the device's values differ from the CPU's, or the network has not learned")

    def gated(self) -> Figures:
        """The default network, by each algorithm on the device, and the default run on all the cores."""
        for algo, device in dict.fromkeys(
            [("td", self.device), ("mappo", self.device), ("ppo", self.device), ("td", "cpu")]
        ):
            run = self.train(f"{algo}-{device}".replace(":", "-"), algo=algo, device=device)
            yield f"decisions a second of {algo} on {device}", _speed(run)
            yield "its win rate against greedy", agents.play_match(run, "greedy", 1000, MATCH_SEED).win_rate


def _speed(run: Path) -> float:
    return fact_of(run, "spent", "steps") / fact_of(run, "spent", "seconds")


def _waiting(run: Path) -> float:
    return float([*csv.DictReader((run / "log.csv").read_text().splitlines())][-1]["device_waiting_share"])


def _views(run: Path, network: type | None) -> Array:
    """Decisions from every stage of the run's own games."""
    policy, batch, views = agents.load_policy(run, network=network), GameBatch(4), []
    for _ in range(500):
        views.append(batch.observations.copy())
        batch.step(policy(batch.observations, batch.masks))  # type: ignore[operator]
    return np.concatenate(views)


def _since(start: float) -> float:
    return time.perf_counter() - start


def _seconds(call: Callable[[], Any], repeats: int = 11) -> float:
    def once() -> float:
        start = time.perf_counter()
        call()
        return _since(start)

    return median(once() for _ in range(repeats))


CHECKS = {check.__name__: check for check in (Bench.large, Bench.free, Bench.before, Bench.dense, Bench.gated)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=f"of {', '.join(CHECKS)} (default: all)")
    parser.add_argument("--device", default="cuda", help="default: %(default)s")
    parser.add_argument("--seconds", type=float, default=20, help="of each run (default: %(default)s)")
    arguments = parser.parse_args()
    for name in set(arguments.checks) - set(CHECKS):
        parser.error(f"unknown check {name!r}")
    try:
        Device(arguments.device)
    except ValueError as error:
        parser.error(str(error))

    failed = []
    print(f"{arguments.device}, {usable_cores()} cores, torch {torch.__version__}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.device, arguments.seconds, Path(folder))
        agents.train(network=Free, steps=1, out=Path(folder, "compiling"))
        for name in arguments.checks or CHECKS:
            try:
                for label, figure in CHECKS[name](bench):
                    print(f"{name}: {label}: {figure:{',.0f' if figure > 100 else '.3g'}}", flush=True)
            except (Exception, SystemExit):  # time on a GPU is dear, so the other checks still run
                traceback.print_exc()
                failed.append(name)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
