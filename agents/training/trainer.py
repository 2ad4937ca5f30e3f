"""Runs an algorithm until its budget is spent, and keeps the run safe meanwhile."""

import copy
import math
import shlex
import sys
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from agents.console.signals import Interrupted, Signals, signal_of
from agents.hosting.cluster import Cluster, usable_cores
from agents.network.design import FeatureDesign
from agents.network.device import torch_threads, usable_device
from agents.policies.network import NetworkPolicy
from agents.storage.outputs import check_folder
from agents.storage.runs import RUNS, Diverged, located
from agents.training import run_folder
from agents.training.cores import for_cores, for_network
from agents.training.idle_settings import warn_of_idle
from agents.training.learner import Learner, Players
from agents.training.monitor import Monitor
from agents.training.passed import PLAYERS, set_aside
from agents.training.ppo.learner import PPOLearner
from agents.training.progress import Callback, Progress
from agents.training.provenance import Provenance, inherited_from_init, rules_of_players
from agents.training.resuming import check_same_job, resumed_settings
from agents.training.rollouts.learner import RolloutLearner
from agents.training.run_folder import Checkpoint
from agents.training.settings import Settings
from agents.training.td.learner import TDLearner
from gnak_env import Starts

ALGORITHMS: dict[str, type[Learner[Any]]] = {"td": TDLearner, "ppo": PPOLearner}

_MOST_IDLE_ITERATIONS = 50


def train(
    values: Mapping[str, Any],
    out: Path | None = None,
    cluster: Cluster | None = None,
    command: str = "train",
    callback: Callback | None = None,
) -> Path:
    """Train with these settings, in `out` or a new folder under `runs/`. Returns the folder."""
    given, objects = set_aside(values)
    values = {**inherited_from_init(given), **rules_of_players(given, objects), **given}
    settings = for_cores(values, usable_cores(), cluster.cores if cluster else None)
    provenance = Provenance({"command": command, "given": sorted(given)}, **objects)
    usable_device(settings.device)
    check_folder("--out", out or RUNS)
    warn_of_idle(settings, values, on_ray=bool(cluster))
    policy = provenance.first_policy(settings, values)
    if isinstance(design := policy.design, FeatureDesign):
        settings = replace(settings, hidden=design.hidden, architecture=design.architecture, features=design.features)
    settings = for_network(settings, sum(weight.size for weight in policy.weights.values()), values)
    run_folder.check_storable(policy, settings)
    *players, rivals = (provenance.players(role, settings) for role in PLAYERS)
    learner = _make_learner(settings, policy, players, cluster, provenance.starts(settings))
    with closing(learner):  # made first, so that a mistake leaves no folder
        path = out or run_folder.new_run_path(settings, command)
        with run_folder.claim(path, is_new=True):
            _run(path, learner, rivals, Checkpoint(settings, policy.weights, origin=provenance.facts), callback)
    return path


def resume(
    path: Path,
    values: Mapping[str, Any],
    cluster: Cluster | None = None,
    callback: Callback | None = None,
    is_same_job: bool = False,
) -> Path:
    """Go on from a run's checkpoint. `values` may set a new budget, which counts what is already spent.

    With `is_same_job`, they are all the settings that the run would be started with.
    """
    values, objects = set_aside(values)
    with run_folder.claim(path, is_new=False):
        start = run_folder.load(path)
        settings, changed = resumed_settings(path, start.settings, values)
        if is_same_job:
            check_same_job(path, start.settings, start.origin.get("given", ()), values)
        provenance = Provenance(start.origin, **objects)
        usable_device(settings.device)
        if settings.network is not None and "network" not in values:
            raise ValueError(
                f"{path} has a user's network, and opening a run never runs code. If you trust that code, name it: "
                f"gnak train {_resume_flags(path, settings)}"
            )
        policy = NetworkPolicy(start.weights, settings.rules, provenance.design_of(start, settings))
        *players, rivals = (provenance.players(role, settings, has_moved=role in changed) for role in PLAYERS)
        starts = provenance.starts(settings, has_moved="starts" in changed)
        if _has_nothing_left(path, start, settings):
            print(f"{path} has spent its budget already.", file=sys.stderr)
            return path
        with closing(_make_learner(settings, policy, players, cluster, starts)) as learner:
            with learner.device.turn():
                learner.restore(start.state, start.counters)
            _run(path, learner, rivals, replace(start, settings=settings, origin=provenance.facts), callback)
    return path


def _has_nothing_left(path: Path, start: Checkpoint, settings: Settings) -> bool:
    steps = start.counters["steps"]
    is_spent = all(_share(each, steps, start.seconds) >= 1 for each in (settings, start.settings))
    is_recorded = bool(start.curve) and start.counters.get("recorded", steps) == steps
    return is_spent and is_recorded and run_folder.is_whole(path, start)


def _share(settings: Settings, steps: int, seconds: float) -> float:
    """Of the budget."""
    if settings.steps is not None:
        return steps / settings.steps if settings.steps else 1
    return seconds / 60 / (settings.minutes or math.inf)


def _resume_flags(path: Path, settings: Settings) -> str:
    network = ["--network", located(settings.network, path)] if settings.network else []
    return shlex.join(["--resume", "--out", str(path), *network])


def _make_learner(
    settings: Settings, policy: NetworkPolicy, players: list[Players], cluster: Cluster | None, starts: Starts | None
) -> Learner[Any]:
    opponent, partner = players
    kind = RolloutLearner if settings.uses_rollout_trainer else ALGORITHMS[settings.algo]
    return kind(settings, policy, opponent, partner, cluster, starts)


def _run(path: Path, learner: Learner[Any], curve_opponents: Any, start: Checkpoint, callback: Callback | None) -> None:
    settings, seconds, saved_at, counters = start.settings, start.seconds, start.seconds, learner.counters
    counters.setdefault("recorded", counters["steps"])  # up to which the curve and the snapshots are complete
    is_mid_update = False

    def progress() -> float:
        return _share(settings, counters["steps"], seconds)

    def save() -> None:
        nonlocal saved_at
        with signals.held():
            weights, state, saved_at = learner.weights(), learner.state(), seconds
            now = replace(start, weights=weights, state=state, counters=counters, seconds=seconds)
            run_folder.save(path, now, learner.result())

    def record() -> None:
        """What the last iteration owes. If this is cut short, the resumed run has the same policy to do it with."""
        recorded, steps, every = counters["recorded"], counters["steps"], settings.snapshots
        if marks := monitor.due(progress(), recorded, steps, seconds):
            monitor.measure(learner.result(), progress(), steps, seconds, marks)
        if every and steps > recorded and (steps // every > recorded // every or progress() >= 1):
            save()  # first, so that no crash leaves a snapshot of an iteration that it has undone
            run_folder.save_snapshot(path, steps, learner.result())
        counters["recorded"] = steps

    def is_paused_by(callback: Callback, figures: Mapping[str, float], known_points: int) -> bool:
        points, last = copy.deepcopy(start.curve[known_points:]), start.curve[-len(settings.curve_opponents)]
        share = min(progress(), 1.0)
        now = Progress(counters["steps"], seconds, share, figures, points, last["win_rate"], learner.result(), path)
        try:
            answer = callback(now)
        except (Exception, SystemExit):  # as a sweep raises to drop a run
            learner.close()
            save()
            raise
        return answer is True or answer is np.True_  # not the count that a call of `write` returns

    print(f"Training in {path}", file=sys.stderr)
    with (
        Signals() as signals,
        torch_threads(settings.learning_threads),
        _no_more_compiling(settings),
        ExitStack() as stack,
    ):
        try:
            save()
            monitor = Monitor(path, settings, curve_opponents, start.curve, progress(), counters["steps"])
            stack.callback(monitor.close)
            record()
            started, is_paused = time.monotonic() - seconds, False
            while progress() < 1 and not is_paused:
                played, known_points = learner.play(), len(start.curve)
                with signals.held():
                    is_mid_update = True
                    figures = learner.learn(played, progress())
                    _check_finite(path, learner, figures["loss"])
                    seconds, is_mid_update = time.monotonic() - started, False
                _check_has_choices(learner)
                monitor.update(progress(), counters["steps"], seconds, figures)
                if progress() >= 1:
                    learner.close()  # the games under way would only slow the last match
                record()
                is_paused = callback is not None and is_paused_by(callback, figures, known_points)
                if seconds - saved_at >= settings.checkpoint_seconds:
                    save()
            learner.close()
            save()
        except KeyboardInterrupt as stop:
            if is_mid_update:  # a second signal, so the last checkpoint stands
                raise
            learner.close()
            save()
            raise Interrupted(
                signal_of(stop), f"stopped and saved: go on with {_resume_flags(path, settings)}"
            ) from None
    if progress() < 1:
        print(f"Paused after {counters['steps']:,} steps.", file=sys.stderr)


def _check_has_choices(learner: Learner[Any]) -> None:
    """Or a budget in steps would never be spent."""
    if learner.starts and not learner.counters["steps"] and learner.counters["iterations"] >= _MOST_IDLE_ITERATIONS:
        raise ValueError("the games from these starts end before the network has any choice to learn from")


def _check_finite(path: Path, learner: Learner[Any], loss: float) -> None:
    if not (math.isfinite(loss) and learner.is_sane()):
        raise Diverged(
            f"training diverged (NaN or overflow) after {learner.counters['steps']:,} steps, and {path} keeps "
            "its last good weights: try a lower learning_rate"
        )


def _no_more_compiling(settings: Settings) -> AbstractContextManager[Any]:
    """Torch cannot compile while other threads run the network, as they do on the CPU. The learner has rehearsed."""
    is_unsafe = settings.compile and settings.device == "cpu"
    return torch.compiler.set_stance("eager_on_recompile") if is_unsafe else nullcontext()
