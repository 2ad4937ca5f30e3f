"""Runs an algorithm until its budget is spent, and keeps the run safe meanwhile."""

import math
import os
import shlex
import sys
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from agents.console.signals import Interrupted, Signals, signal_of
from agents.hosting.cluster import Cluster, usable_cores
from agents.loading.user_code import name_of_class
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
from agents.training.ppo.learner import PPOLearner
from agents.training.provenance import Provenance, inherited_from_init, rules_of_players
from agents.training.rollouts.learner import RolloutLearner
from agents.training.run_folder import Checkpoint
from agents.training.settings import Settings
from agents.training.td.learner import TDLearner

ALGORITHMS: dict[str, type[Learner[Any]]] = {"td": TDLearner, "ppo": PPOLearner}

_BUDGETS = ("steps", "minutes")
_MAY_CHANGE_ON_RESUME = (*_BUDGETS, "device", "threads", "checkpoint_seconds")
_MAY_FOLLOW_THE_DEVICE = ("games", "batch_size", "precision", "compile")  # so that a run fits on another GPU
_PLAYERS = ("opponent", "partner", "curve_opponents")


def train(
    values: Mapping[str, Any], out: Path | None = None, cluster: Cluster | None = None, command: str = "train"
) -> Path:
    """Train with these settings, in `out` or a new folder under `runs/`. Returns the folder."""
    values, network = _with_name_of_network(values)
    values = {**inherited_from_init(values), **rules_of_players(values), **values}
    settings = for_cores(values, usable_cores(), cluster.cores if cluster else None)
    provenance = Provenance({"command": command}, network)
    usable_device(settings.device)
    check_folder("--out", out or RUNS)
    warn_of_idle(settings, values, on_ray=bool(cluster))
    policy = provenance.first_policy(settings, values)
    if isinstance(design := policy.design, FeatureDesign):
        settings = replace(settings, hidden=design.hidden, architecture=design.architecture, features=design.features)
    settings = for_network(settings, sum(weight.size for weight in policy.weights.values()), values)
    run_folder.check_storable(policy, settings)
    *players, rivals = (provenance.players(role, settings) for role in _PLAYERS)
    with closing(_make_learner(settings, policy, players, cluster)) as learner:  # so that a mistake leaves no folder
        path = out or run_folder.new_run_path(settings, command)
        with run_folder.claim(path, is_new=True):
            _run(path, learner, rivals, Checkpoint(settings, policy.weights, origin=provenance.facts))
    return path


def resume(path: Path, values: Mapping[str, Any], cluster: Cluster | None = None) -> Path:
    """Go on from a run's checkpoint. `values` may set a new budget, which counts what is already spent."""
    values, network = _with_name_of_network(values)
    with run_folder.claim(path, is_new=False):
        start = run_folder.load(path)
        saved, provenance = asdict(start.settings), Provenance(start.origin, network)
        if any(budget in values for budget in _BUDGETS):
            saved |= dict.fromkeys(_BUDGETS)
        settings = Settings.from_dict({**saved, **values})
        changed = _check_changes(path, start.settings, settings)
        usable_device(settings.device)
        if settings.network is not None and "network" not in values:
            raise ValueError(
                f"{path} has a user's network, and opening a run never runs code. If you trust that code, name it: "
                f"gnak train {_resume_flags(path, settings)}"
            )
        policy = NetworkPolicy(start.weights, settings.rules, provenance.design_of(start, settings))
        *players, rivals = (provenance.players(role, settings, has_moved=role in changed) for role in _PLAYERS)
        with closing(_make_learner(settings, policy, players, cluster)) as learner:
            with learner.device.turn():
                learner.restore(start.state, start.counters)
            _run(path, learner, rivals, replace(start, settings=settings, origin=provenance.facts))
    return path


def _with_name_of_network(values: Mapping[str, Any]) -> tuple[Mapping[str, Any], type | None]:
    """Settings are stored as JSON, so a class is set aside."""
    network = values.get("network")
    return ({**values, "network": name_of_class(network)}, network) if isinstance(network, type) else (values, None)


def _check_changes(path: Path, before: Settings, now: Settings) -> list[str]:
    """Returns the names of the settings that have changed, which they may."""
    changed = [name for name, value in vars(now).items() if value != getattr(before, name)]
    for name in set(changed) - {*_MAY_CHANGE_ON_RESUME, *_MAY_FOLLOW_THE_DEVICE * before.uses_rollout_trainer}:
        old, new = getattr(before, name), getattr(now, name)
        # Code may be named by another path. Its hashes, or a network's logits, then show whether it is the same.
        is_same_name = name in _PLAYERS and os.path.basename(str(new)) == os.path.basename(str(old))
        if not (is_same_name or (name == "network" and str(new).rpartition(":")[2] == str(old).rpartition(":")[2])):
            raise ValueError(f"{path} was started with {name} = {old}, and cannot resume with {new}")
    return changed


def _resume_flags(path: Path, settings: Settings) -> str:
    network = ["--network", located(settings.network, path)] if settings.network else []
    return shlex.join(["--resume", "--out", str(path), *network])


def _make_learner(
    settings: Settings, policy: NetworkPolicy, players: list[Players], cluster: Cluster | None
) -> Learner[Any]:
    opponent, partner = players
    kind = RolloutLearner if settings.uses_rollout_trainer else ALGORITHMS[settings.algo]
    return kind(settings, policy, opponent, partner, cluster)


def _run(path: Path, learner: Learner[Any], curve_opponents: Any, start: Checkpoint) -> None:
    settings, seconds, saved_at = start.settings, start.seconds, start.seconds
    is_mid_update = False

    def progress() -> float:
        if settings.steps is not None:
            return learner.counters["steps"] / settings.steps if settings.steps else 1
        return seconds / 60 / (settings.minutes or math.inf)

    def save() -> None:
        with signals.held():
            weights, state = learner.weights(), learner.state()
            now = replace(start, weights=weights, state=state, counters=learner.counters, seconds=seconds)
            run_folder.save(path, now, learner.result())

    def measure() -> None:
        monitor.measure(learner.result(), progress(), learner.counters["steps"], seconds)

    print(f"Training in {path}", file=sys.stderr)
    with (
        Signals() as signals,
        torch_threads(settings.learning_threads),
        _no_more_compiling(settings),
        ExitStack() as stack,
    ):
        try:
            save()
            monitor = Monitor(path, settings, curve_opponents, start.curve, progress(), learner.counters["steps"])
            stack.callback(monitor.close)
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
                if progress() >= 1:
                    learner.close()  # the games under way would only slow the last match
                if progress() >= 1 or monitor.is_due(progress(), learner.counters["steps"], seconds):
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
    if not (math.isfinite(loss) and learner.is_sane()):
        raise Diverged(
            f"training diverged (NaN or overflow) after {learner.counters['steps']:,} steps, and {path} keeps "
            "its last good weights: try a lower learning_rate"
        )


def _no_more_compiling(settings: Settings) -> AbstractContextManager[Any]:
    """Torch cannot compile while other threads run the network, as they do on the CPU. The learner has rehearsed."""
    is_unsafe = settings.compile and settings.device == "cpu"
    return torch.compiler.set_stance("eager_on_recompile") if is_unsafe else nullcontext()
