"""Runs an algorithm until its budget is spent, and keeps the run safe meanwhile."""

import math
import signal
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from agents.cluster import Cluster
from agents.policies.base import Policy
from agents.policies.loading import load_policy
from agents.policies.network.model import Weights, hidden_sizes, initial_weights
from agents.policies.network.policy import NetworkPolicy
from agents.training import run_folder
from agents.training.learner import Learner
from agents.training.monitor import Monitor
from agents.training.ppo import PPOLearner
from agents.training.run_folder import Checkpoint
from agents.training.settings import Settings
from agents.training.td import TDLearner

ALGORITHMS: dict[str, type[Learner]] = {"td": TDLearner, "ppo": PPOLearner}

_BUDGETS = ("steps", "minutes")
_MAY_CHANGE_ON_RESUME = (*_BUDGETS, "device", "threads", "checkpoint_seconds")
_MOST_BLOCKS_BY_DEFAULT = 16  # one learner cannot keep up with more
_LARGEST_SANE_WEIGHT = 1e5  # beyond it, the next sums overflow


class Diverged(RuntimeError):
    """Training produced numbers that are not finite. The last checkpoint is untouched."""


class Stopped(Exception):
    """A signal stopped the run, which was saved first."""

    def __init__(self, signal_number: int, path: Path) -> None:
        super().__init__(f"stopped and saved: go on with --resume --out {path}")
        self.signal_number = signal_number


def train(values: Mapping[str, Any], out: Path | None = None, cluster: Cluster | None = None) -> Path:
    """Train with these settings, in `out` or a new folder under `runs/`. Returns the folder."""
    if cluster:
        values = {"blocks": min(max(cluster.cores, Settings.blocks), _MOST_BLOCKS_BY_DEFAULT), **values}
    settings = Settings.from_dict(values)
    weights = _first_weights(settings)
    if "hidden" in values and settings.hidden != hidden_sizes(weights):
        raise ValueError(f"{settings.init} has the hidden layers {hidden_sizes(weights)}, not {settings.hidden}")
    start = Checkpoint(replace(settings, hidden=hidden_sizes(weights)), weights)
    with closing(_make_learner(start, cluster)) as learner:  # first, so that a mistake leaves no folder behind
        path = out or run_folder.new_run_path(settings)
        with run_folder.claim(path, is_new=True):
            _run(path, learner, start)
    return path


def resume(path: Path, values: Mapping[str, Any], cluster: Cluster | None = None) -> Path:
    """Go on from a run's checkpoint. `values` may set a new budget, which counts what is already spent."""
    with run_folder.claim(path, is_new=False):
        start = run_folder.load(path)
        saved = asdict(start.settings)
        if any(budget in values for budget in _BUDGETS):
            saved |= dict.fromkeys(_BUDGETS)
        settings = Settings.from_dict({**saved, **values})
        for name, value in vars(settings).items():
            if name not in _MAY_CHANGE_ON_RESUME and value != (before := getattr(start.settings, name)):
                raise ValueError(f"{path} was started with {name} = {before}, and cannot resume with {value}")
        start.settings = settings
        with closing(_make_learner(start, cluster)) as learner:
            learner.restore(start.state, start.counters)
            _run(path, learner, start)
    return path


def _first_weights(settings: Settings) -> Weights:
    if settings.init is None:
        return initial_weights(settings.hidden, settings.seed)
    policy = _load_for(settings, settings.init)
    if not isinstance(policy, NetworkPolicy):
        raise ValueError(f"--init takes a trained network, such as champion or a run folder, not {settings.init}")
    return policy.weights


def _load_for(settings: Settings, name: str) -> Policy:
    policy = load_policy(name, settings.seed)
    policy.check_rules(settings.rules)
    return policy


def _make_learner(start: Checkpoint, cluster: Cluster | None) -> Learner:
    settings = start.settings
    try:
        torch.ones(1, device=settings.device).cpu()
    except Exception as error:  # torch raises several kinds, depending on its build
        raise ValueError(f"the device {settings.device!r} cannot be used: {str(error).splitlines()[0]}") from None
    opponent = None if settings.opponent is None else _load_for(settings, settings.opponent)
    return ALGORITHMS[settings.algo](settings, start.weights, opponent, cluster)


def _run(path: Path, learner: Learner, start: Checkpoint) -> None:
    settings, seconds, saved_at = start.settings, start.seconds, start.seconds

    def progress() -> float:
        if settings.steps is not None:
            return learner.counters["steps"] / settings.steps
        return seconds / 60 / (settings.minutes or math.inf)

    def save() -> None:
        weights, state = learner.network.weights(), learner.state()
        run_folder.save(path, Checkpoint(settings, weights, state, learner.counters, seconds, start.curve))

    def measure() -> None:
        monitor.measure(learner.network.weights(), progress(), learner.counters["steps"], seconds)

    print(f"Training in {path}", file=sys.stderr)
    with ExitStack() as stack:
        signals = stack.enter_context(_deferred_signals())
        stack.enter_context(_one_torch_thread())
        save()
        monitor = stack.enter_context(closing(Monitor(path, settings, start.curve, progress())))
        if not start.curve:
            measure()
        started = time.monotonic() - seconds
        while progress() < 1 and not signals:
            figures = learner.improve(progress())
            _check_finite(path, learner, figures["loss"])
            seconds = time.monotonic() - started
            if progress() >= 1 or monitor.is_due(progress(), seconds):
                measure()
            monitor.update(progress(), learner.counters["steps"], seconds, figures)
            if seconds - saved_at >= settings.checkpoint_seconds:
                save()
                saved_at = seconds
        save()
    if signals:
        raise Stopped(signals[0], path)


def _check_finite(path: Path, learner: Learner, loss: float) -> None:
    largest = np.max([np.abs(weight).max() for weight in learner.network.weights().values()])
    if not (math.isfinite(loss) and largest < _LARGEST_SANE_WEIGHT):
        raise Diverged(
            f"training diverged (NaN or overflow) after {learner.counters['steps']:,} steps, and {path} keeps "
            "its last good weights: try a lower learning_rate"
        )


@contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM, so that the iteration can end and be saved. A second one acts at once."""
    received: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if is_main}

    def note(number: int, _: object) -> None:
        received.append(number)
        signal.signal(number, handlers[signal.Signals(number)])

    for number in handlers:
        signal.signal(number, note)
    try:
        yield received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    """The cores do more playing games than they would sharing such small tensors."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
