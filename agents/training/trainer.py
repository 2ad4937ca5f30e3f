"""Runs an algorithm until its budget is spent, and keeps the run safe meanwhile."""

import math
import os
import shlex
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from agents.cluster import Cluster, usable_cores
from agents.network.design import Design, FeatureDesign
from agents.outputs import check_folder
from agents.policies.network import NetworkPolicy
from agents.runs import RUNS, Diverged, located
from agents.signals import Interrupted, Signals, signal_of
from agents.training import run_folder
from agents.training.learner import Learner
from agents.training.monitor import Monitor
from agents.training.origin import Origin
from agents.training.ppo import PPOLearner
from agents.training.run_folder import Checkpoint
from agents.training.settings import Settings, for_cores, warn_of_idle
from agents.training.td import TDLearner

ALGORITHMS: dict[str, type[Learner[Any]]] = {"td": TDLearner, "ppo": PPOLearner}

_BUDGETS = ("steps", "minutes")
_MAY_CHANGE_ON_RESUME = (*_BUDGETS, "device", "threads", "checkpoint_seconds")
_LARGEST_SANE_WEIGHT = 1e5  # beyond it, the next sums overflow


def train(
    values: Mapping[str, Any], out: Path | None = None, cluster: Cluster | None = None, command: str = "train"
) -> Path:
    """Train with these settings, in `out` or a new folder under `runs/`. Returns the folder."""
    settings = for_cores(values, usable_cores(), cluster.cores if cluster else None)
    origin = Origin({"command": command})
    check_folder("--out", out or RUNS)
    warn_of_idle(settings, values, on_ray=bool(cluster))
    policy = origin.first_policy(settings, values)
    if isinstance(design := policy.design, FeatureDesign):
        settings = replace(settings, hidden=design.hidden, architecture=design.architecture, features=design.features)
    rivals = origin.players("curve_opponents", settings)
    with closing(_make_learner(settings, policy, origin, cluster)) as learner:  # so that a mistake leaves no folder
        path = out or run_folder.new_run_path(settings, command)
        with run_folder.claim(path, is_new=True):
            _run(path, learner, rivals, Checkpoint(settings, policy.weights, origin=origin.facts))
    return path


def resume(path: Path, values: Mapping[str, Any], cluster: Cluster | None = None) -> Path:
    """Go on from a run's checkpoint. `values` may set a new budget, which counts what is already spent."""
    with run_folder.claim(path, is_new=False):
        start = run_folder.load(path)
        saved, origin = asdict(start.settings), Origin(start.origin)
        if any(budget in values for budget in _BUDGETS):
            saved |= dict.fromkeys(_BUDGETS)
        settings = Settings.from_dict({**saved, **values})
        for name, value in vars(settings).items():
            before = getattr(start.settings, name)
            # A file may be named by another path, and its hash then shows whether it is the same.
            has_moved = name in origin.facts and os.path.basename(str(value)) == os.path.basename(str(before))
            if value != before and name not in _MAY_CHANGE_ON_RESUME and not has_moved:
                raise ValueError(f"{path} was started with {name} = {before}, and cannot resume with {value}")
        if settings.network is not None and "network" not in values:
            raise ValueError(
                f"{path} has a user's network, and opening a run never runs code. If you trust that code, name it: "
                f"gnak train {_resume_flags(path, settings)}"
            )
        design: Design = (
            origin.module_design(settings) if settings.network else FeatureDesign.of(start.weights, start.network)
        )
        policy = NetworkPolicy(start.weights, settings.rules, design)
        with closing(_make_learner(settings, policy, origin, cluster)) as learner:
            learner.restore(start.state, start.counters)
            rivals = origin.players("curve_opponents", settings)
            _run(path, learner, rivals, replace(start, settings=settings, origin=origin.facts))
    return path


def _resume_flags(path: Path, settings: Settings) -> str:
    network = ["--network", located(settings.network, path)] if settings.network else []
    return shlex.join(["--resume", "--out", str(path), *network])


def _make_learner(settings: Settings, policy: NetworkPolicy, origin: Origin, cluster: Cluster | None) -> Learner[Any]:
    try:
        torch.ones(1, device=settings.device).cpu()
    except Exception as error:  # torch raises several kinds, depending on its build
        raise ValueError(f"the device {settings.device!r} cannot be used: {str(error).splitlines()[0]}") from None
    opponent, partner = (origin.players(role, settings) for role in ("opponent", "partner"))
    return ALGORITHMS[settings.algo](settings, policy, opponent, partner, cluster)


def _run(path: Path, learner: Learner[Any], curve_opponents: Any, start: Checkpoint) -> None:
    settings, seconds, saved_at = start.settings, start.seconds, start.seconds
    is_mid_update = False

    def progress() -> float:
        if settings.steps is not None:
            return learner.counters["steps"] / settings.steps
        return seconds / 60 / (settings.minutes or math.inf)

    def save() -> None:
        with signals.held():
            weights, state = learner.network.weights(), learner.state()
            now = replace(start, weights=weights, state=state, counters=learner.counters, seconds=seconds)
            run_folder.save(path, now, learner.result())

    def measure() -> None:
        monitor.measure(learner.result(), progress(), learner.counters["steps"], seconds)

    print(f"Training in {path}", file=sys.stderr)
    with Signals() as signals, _torch_threads(settings), ExitStack() as stack:
        try:
            save()
            monitor = stack.enter_context(closing(Monitor(path, settings, curve_opponents, start.curve, progress())))
            if not start.curve:
                measure()
            started = time.monotonic() - seconds
            while progress() < 1:
                played = learner.play()
                with signals.held():
                    is_mid_update = True
                    figures = learner.learn(played, progress())
                    _check_finite(path, learner, figures["loss"])
                    seconds, is_mid_update = time.monotonic() - started, False
                monitor.update(progress(), learner.counters["steps"], seconds, figures)
                if progress() >= 1 or monitor.is_due(progress(), seconds):
                    measure()
                if seconds - saved_at >= settings.checkpoint_seconds:
                    save()
                    saved_at = seconds
            save()
        except KeyboardInterrupt as stop:
            if is_mid_update:  # a second signal, so the last checkpoint stands
                raise
            learner.close()
            save()
            raise Interrupted(
                signal_of(stop), f"stopped and saved: go on with {_resume_flags(path, settings)}"
            ) from None


def _check_finite(path: Path, learner: Learner[Any], loss: float) -> None:
    is_sane = all(bool(tensor.abs().max() < _LARGEST_SANE_WEIGHT) for tensor in learner.network.trained().values())
    if not (math.isfinite(loss) and is_sane):
        raise Diverged(
            f"training diverged (NaN or overflow) after {learner.counters['steps']:,} steps, and {path} keeps "
            "its last good weights: try a lower learning_rate"
        )


@contextmanager
def _torch_threads(settings: Settings) -> Iterator[None]:
    """A few cores do more playing games than they would sharing such small tensors. Many would wait for the learner."""
    before = torch.get_num_threads()
    torch.set_num_threads(max(settings.threads // 2, 1) if settings.spreads_learning else 1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
