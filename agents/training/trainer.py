"""Runs an algorithm until its budget is spent, and keeps the run safe meanwhile."""

import copy
import math
import os
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from agents.console.signals import Interrupted, Signals, signal_of
from agents.evaluation.entrants import differences, rules_of_runs
from agents.evaluation.schedules.suite import strangers_among, strangers_met
from agents.hosting.cluster import Cluster, usable_cores
from agents.loading.names import load_policy
from agents.network.gated.design import FeatureDesign
from agents.network.modules.device import torch_threads, usable_device
from agents.policies.network import NetworkPolicy
from agents.storage.code_hash import code_sha256
from agents.storage.outputs import check_folder
from agents.storage.runs import RUNS, WEIGHTS_FILE, Diverged
from agents.training import run_folder
from agents.training.cores import for_cores, for_network
from agents.training.idle_settings import warn_of_idle
from agents.training.learner import Learner
from agents.training.loop import Loop
from agents.training.monitor import Monitor
from agents.training.networks import import_network, untrained
from agents.training.passed import label_objects
from agents.training.ppo.learner import PPOLearner
from agents.training.progress import Callback, Progress
from agents.training.provenance import Input, Loader, device_of, load_input, load_members
from agents.training.resuming import INPUTS, as_resumed, resume_flags
from agents.training.run_folder import Checkpoint
from agents.training.settings import Settings
from agents.training.warm_start import carried_over, kept_with_weights, open_init, warm_start
from gnak_env import Rules
from gnak_env.checks import check_seed
from gnak_env.play.players import as_choices

_MOST_IDLE_ITERATIONS = 50


def train(
    values: Mapping[str, Any],
    out: Path | None = None,
    cluster: Cluster | None = None,
    command: str = "train",
    callback: Callback | None = None,
) -> Path:
    """Train with these settings, in `out` or a new folder under `runs/`. Returns the folder."""
    given, objects = label_objects(values)
    network = import_network(given.get("network"), objects.get("network"))
    init = None if given.get("init") is None else open_init(given["init"])
    values = given | (carried_over(init, given, network.value) if init else {})
    loaders = {role: cache(load_policy) for role in INPUTS}  # so that the player who tells the rules is the one to play
    if "rules" not in given:
        values["rules"] = _rules_of_runs(values, objects, loaders, bool(cluster))
    settings = for_cores(values, usable_cores(), cluster.cores if cluster else None)
    usable_device(settings.device)
    check_folder("--out", out or RUNS)
    warn_of_idle(settings, given, on_ray=bool(cluster))
    policy = untrained(settings, network)
    policy = warm_start(init.stored, policy, settings, given) if init else policy
    if isinstance(design := policy.design, FeatureDesign):
        settings = replace(settings, hidden=design.hidden, architecture=design.architecture, features=design.features)
    settings = for_network(settings, sum(weight.size for weight in policy.weights.values()), given)
    run_folder.check_storable(policy, settings)

    inputs = {role: load_input(role, settings, objects.get(role), bool(cluster), loaders[role]) for role in INPUTS}
    origin: dict[str, Any] = {"command": command, "folder": os.getcwd(), "given": sorted(given)}
    for role, each in {**inputs, "network": network, "init": Input(init, [init.stored.sha256] if init else [])}.items():
        origin |= each.facts(role)
    origin = _as_trained_now(origin, inputs, init and init.file)
    learner = _make_learner(settings, policy, inputs, origin, cluster)
    with closing(learner):  # made first, so that a mistake leaves no folder
        path = out or run_folder.new_run_path(settings, command)
        with run_folder.claim(path, is_new=True):
            _run(path, learner, inputs, Checkpoint(settings, policy.weights, origin=origin), callback)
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
    values, objects = label_objects(values)
    with run_folder.claim(path, is_new=False):
        start = run_folder.load(path)
        settings, design, inputs, origin = as_resumed(
            path, start, values, objects, is_same_job and bool(values), bool(cluster)
        )
        if _has_nothing_left(path, start, settings):
            print(f"{path} has spent its budget already.", file=sys.stderr)
            return path
        policy = NetworkPolicy(start.weights, settings.rules, design)
        origin = _as_trained_now(origin, inputs, path / WEIGHTS_FILE)
        with closing(_make_learner(settings, policy, inputs, origin, cluster)) as learner:
            with learner.device.turn():
                learner.restore(start.state, start.counters)
            _run(path, learner, inputs, replace(start, settings=settings, origin=origin), callback)
    return path


def _rules_of_runs(
    values: Mapping[str, Any], objects: Mapping[str, Any], loaders: Mapping[str, Loader], is_on_ray: bool
) -> Rules:
    """As in a match, the runs that are named play under their own rules. Those of `init` are in `values`."""
    seed, device = check_seed(values.get("seed", 0)), str(values.get("device", "cpu")).strip().lower()
    players = [
        member
        for role in ("opponent", "partner")
        for name in as_choices(values.get(role))
        if isinstance(name, str)
        for member in load_members(role, name, objects[role], seed, device_of(role, device, is_on_ray), loaders[role])
    ]
    theirs = rules_of_runs(players)
    if (own := values.get("rules", theirs)) != theirs and any(player.trained_rules for player in players):
        raise ValueError(
            f"{values['init']} was trained with {differences(own, theirs)}, and a run among the players with "
            f"{differences(theirs, own)}: say with --rules, or rules= in Python, which game to play"
        )
    return own


def _as_trained_now(origin: Mapping[str, Any], inputs: Mapping[str, Input], first: Path | None) -> dict[str, Any]:
    """The origin of a run that this code trains with these inputs, from the weights in the file `first`."""
    hashes = [sha for team in inputs["partner"].contents for sha in team]
    met = {*origin.get("strangers_met", ()), *strangers_among(hashes), *(strangers_met(first) if first else ())}
    versions = list(dict.fromkeys([*origin.get("code_sha256", ()), code_sha256()]))
    return {"folder": os.getcwd(), **origin, "code_sha256": versions, "strangers_met": sorted(met)}


def _has_nothing_left(path: Path, start: Checkpoint, settings: Settings) -> bool:
    steps = start.counters["steps"]
    is_spent = all(each.share_spent(steps, start.seconds) >= 1 for each in (settings, start.settings))
    is_recorded = bool(start.curve) and start.counters.get("recorded", steps) == steps
    return is_spent and is_recorded and run_folder.is_whole(path, start)


def _make_learner(
    settings: Settings,
    policy: NetworkPolicy,
    inputs: Mapping[str, Input],
    origin: Mapping[str, Any],
    cluster: Cluster | None,
) -> Learner[Any]:
    met = {"strangers_met": origin["strangers_met"]} if origin["strangers_met"] else {}
    policy.details = kept_with_weights(vars(settings)) | met
    policy.details |= {} if settings.algo == "ppo" else {"temperature": settings.temperature}
    kind = PPOLearner if settings.algo == "ppo" else Loop
    return kind(settings, policy, inputs["opponent"].value, inputs["partner"].value, cluster, inputs["starts"].value)


def _run(
    path: Path, learner: Learner[Any], inputs: Mapping[str, Input], start: Checkpoint, callback: Callback | None
) -> None:
    settings, seconds, saved_at, counters = start.settings, start.seconds, start.seconds, learner.counters
    counters.setdefault("recorded", counters["steps"])  # up to which the curve and the snapshots are complete
    is_mid_update, rivals = False, inputs["curve_opponents"].value

    def progress() -> float:
        return settings.share_spent(counters["steps"], seconds)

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
            if not all(rival.is_stateless for rival in rivals):
                learner.settle()  # the same object may be playing in the games under way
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
        ExitStack() as stack,
    ):
        try:
            save()
            monitor = Monitor(path, settings, rivals, start.curve, progress(), counters["steps"])
            stack.callback(monitor.close)
            record()
            started, is_paused = time.monotonic() - seconds, False
            while progress() < 1 and not is_paused:
                played, known_points = learner.play(share := progress()), len(start.curve)
                with signals.held():
                    is_mid_update = True
                    figures = learner.learn(played, share)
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
            learner.settle()  # so that no player is still being asked when the caller goes on
        except KeyboardInterrupt as stop:
            if is_mid_update:  # a second signal, so the last checkpoint stands
                raise
            learner.close()
            save()
            raise Interrupted(
                signal_of(stop), f"stopped and saved: go on with {resume_flags(path, settings)}"
            ) from None
    if progress() < 1:
        print(f"Paused after {counters['steps']:,} steps.", file=sys.stderr)


def _check_has_choices(learner: Learner[Any]) -> None:
    """Or a budget in steps would never be spent."""
    if not learner.counters["steps"] and learner.counters["iterations"] >= _MOST_IDLE_ITERATIONS:
        games = "the games from these starts" if learner.starts else "the games, or roll-outs of so few rollout_steps,"
        raise ValueError(f"{games} end before the network has any choice to learn from")


def _check_finite(path: Path, learner: Learner[Any], loss: float) -> None:
    if not (math.isfinite(loss) and learner.is_sane()):
        raise Diverged(
            f"training diverged (NaN or overflow) after {learner.counters['steps']:,} steps, and {path} keeps "
            "its last good weights: try a lower learning_rate"
        )
