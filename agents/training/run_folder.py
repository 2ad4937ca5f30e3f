"""A run's folder: its settings, its checkpoint and its weights. docs/training.md gives the formats."""

import itertools
import json
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gnak_env
from agents.network.design import Weights
from agents.network.files import MAX_CHECKPOINT_BYTES, MAX_WEIGHTS_BYTES, check_numbers, load_tensors, save_tensors
from agents.policies.network import NetworkPolicy
from agents.storage.code_hash import code_sha256
from agents.storage.locks import locked
from agents.storage.runs import CHECKPOINT_FILE, RUNS, SETTINGS_FILE, SNAPSHOTS, WEIGHTS_FILE, fact_of
from agents.storage.upgrades import upgraded_curve, upgraded_settings, upgraded_state
from agents.storage.writing import write_whole
from agents.training.learner import part, prefixed
from agents.training.settings import Settings
from gnak_env.engine import Array

RUN_VERSION, CHECKPOINT_VERSION = 1, 2

_LOCK_FILE = ".lock"
_ROOM_FOR_THE_REST = 2**26  # bytes, for the header and the games
_PACKAGES = ("numpy", "numba", "torch", "gymnasium", "stable_baselines3", "sb3_contrib")


@dataclass
class Checkpoint:
    """All that a run needs to go on. It is one file, so its parts always belong together."""

    settings: Settings
    weights: Weights
    state: dict[str, Array] = field(default_factory=dict)  # the optimiser and the pool
    counters: dict[str, int] = field(default_factory=dict)
    seconds: float = 0.0
    curve: list[dict[str, Any]] = field(default_factory=list)
    origin: dict[str, Any] = field(default_factory=dict)  # what it was trained from, for resuming.py to compare
    network: dict[str, Any] = field(default_factory=dict)  # what a loaded one says of its design


def check_storable(policy: NetworkPolicy, settings: Settings) -> None:
    """Before any training, refuse a network whose files would not open."""
    size = sum(weight.nbytes for weight in policy.weights.values()) + _ROOM_FOR_THE_REST
    # Of each network: the weights, two moments and the average.
    copies = (9 if settings.algo == "mappo" else 4) + settings.pool_size * bool(settings.pool_share)
    if size > MAX_WEIGHTS_BYTES:
        raise ValueError(f"the network has {size / 2**30:.1f} GiB, and the limit is {MAX_WEIGHTS_BYTES // 2**30} GiB")
    if copies * size > MAX_CHECKPOINT_BYTES:
        raise ValueError(f"a checkpoint would pass the limit of {MAX_CHECKPOINT_BYTES // 2**30} GiB: lower pool_size")
    try:
        check_numbers(policy.weights, policy.design.header(policy.weights))
    except ValueError as error:
        raise ValueError(f"the network cannot be stored: {error}") from None


def new_run_path(settings: Settings, command: str) -> Path:
    """Make a folder under `runs/` that no other run has."""
    stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{settings.algo if command == 'train' else command}-{settings.team}"
    for attempt in itertools.count(1):
        path = RUNS / (stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            path.mkdir(parents=True)
        except FileExistsError:
            if not RUNS.is_dir():
                raise
        else:
            break
    return path


@contextmanager
def claim(path: Path, is_new: bool) -> Iterator[None]:
    """Hold the folder for one trainer. The system drops the lock if the trainer is killed."""
    if is_new:
        path.mkdir(parents=True, exist_ok=True)
    elif not (path / CHECKPOINT_FILE).is_file():
        advice = ". A new run can go on from its weights, with --init" if (path / WEIGHTS_FILE).is_file() else ""
        raise ValueError(f"cannot resume {path}: it holds no {CHECKPOINT_FILE}{advice}")
    if is_new and not (path / _LOCK_FILE).exists():
        _check_unused(path)  # before a lock file is left in a folder that is not ours
    with locked(path / _LOCK_FILE, f"another trainer is running in {path}"):
        if is_new:
            _check_unused(path)
        for leftover in (*path.glob(".*.partial"), *path.glob(f"{SNAPSHOTS}/.*.partial")):
            leftover.unlink()
        yield


def _check_unused(path: Path) -> None:
    if any(entry.name != _LOCK_FILE and entry.suffix != ".partial" for entry in path.iterdir()):
        raise ValueError(f"{path} is not empty, and a run is never overwritten: choose another --out, or add --resume")


def save(path: Path, checkpoint: Checkpoint, policy: NetworkPolicy) -> None:
    settings = asdict(checkpoint.settings)
    details = {
        "version": CHECKPOINT_VERSION,
        "settings": settings,
        **{name: getattr(checkpoint, name) for name in ("counters", "seconds", "curve", "origin")},
    }
    tensors = prefixed("weights", checkpoint.weights) | prefixed("state", checkpoint.state)
    save_tensors(path / CHECKPOINT_FILE, tensors, policy.rules, policy.design.header(checkpoint.weights), details)
    policy.save(path / WEIGHTS_FILE)
    spent = {"steps": checkpoint.counters.get("steps", 0), "seconds": round(checkpoint.seconds, 1)}
    summary = {
        "version": RUN_VERSION,
        "settings": settings,
        "versions": _versions(),
        "spent": spent,
        "origin": checkpoint.origin,
    }
    write_whole(path / SETTINGS_FILE, json.dumps(summary, indent=2) + "\n")


def save_snapshot(path: Path, steps: int, policy: NetworkPolicy) -> None:
    (path / SNAPSHOTS).mkdir(exist_ok=True)
    policy.save(path / SNAPSHOTS / f"{steps:012d}.safetensors")  # so that the names sort by their steps


def is_whole(path: Path, checkpoint: Checkpoint) -> bool:
    """Whether the files that `save` writes after the checkpoint belong to it. A kill may have come between them."""
    return (path / WEIGHTS_FILE).is_file() and fact_of(path, "spent", "steps") == checkpoint.counters["steps"]


def load(path: Path) -> Checkpoint:
    stored = load_tensors(path / CHECKPOINT_FILE, MAX_CHECKPOINT_BYTES)
    details = dict(stored.details)
    if "settings" not in details:
        raise ValueError(f"cannot load {path / CHECKPOINT_FILE}: it holds weights, but not a run's checkpoint")
    if (found := details.pop("version", 1)) > CHECKPOINT_VERSION:
        raise ValueError(f"cannot load {path / CHECKPOINT_FILE}: its version {found} is from a newer release")
    saved, state = details.pop("settings"), part("state", stored.tensors)
    if found == 1:
        saved, state = upgraded_settings(saved, details.get("origin", {}).get("given", ())), upgraded_state(state)
    details["curve"] = upgraded_curve(details.get("curve", ()))
    return Checkpoint(
        Settings.from_dict(saved), part("weights", stored.tensors), state, **details, network=stored.network
    )


def _versions() -> dict[str, Any]:
    own = {"gnak_gnak": gnak_env.__version__, "code_sha256": code_sha256(), "environment": gnak_env.ENV_VERSION}
    return own | {"python": platform.python_version()} | {package: version(package) for package in _PACKAGES}
