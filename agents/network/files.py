"""Weights and checkpoints on disk: safetensors with a checked JSON header. Loading one never runs code."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from agents.policies.network.inputs import FEATURES_VERSION
from agents.policies.network.model import Weights, hidden_sizes
from agents.policies.network.policy import NetworkPolicy
from agents.storage import write_whole
from gnak_env import ENV_VERSION, Rules
from gnak_env.checks import shown
from gnak_env.engine import Array
from gnak_env.files import parse_json

WEIGHTS_FILE = "weights.safetensors"
FORMAT_VERSION = 1
MAX_WEIGHTS_BYTES = 64 * 2**20

_HEADER_KEY = "gnak_gnak"
_VERSIONS = {"format": FORMAT_VERSION, "environment": ENV_VERSION, "features": FEATURES_VERSION}


class Stored(NamedTuple):
    tensors: dict[str, Array]
    rules: Rules
    details: dict[str, Any]
    sha256: str  # of the whole file


def save_tensors(path: Path, tensors: Mapping[str, Array], rules: Rules, details: Mapping[str, Any]) -> None:
    header = {f"{name}_version": version for name, version in _VERSIONS.items()}
    header = json.loads(json.dumps({**header, "rules": asdict(rules), "details": details}))
    metadata = {_HEADER_KEY: json.dumps({**header, "checksum": _checksum(header, tensors)})}
    write_whole(path, safetensors.numpy.save(dict(tensors), metadata))


def load_tensors(path: Path, max_bytes: int) -> Stored:
    """Raises ValueError, with the cause, for a file that is cut short, altered or made for another version."""
    try:
        if not path.is_file():
            raise ValueError("there is no such file")
        if path.stat().st_size > max_bytes:
            raise ValueError(f"it is larger than the limit of {max_bytes // 2**20} MiB")
        header, tensors = _read(path)
        for name, version in _VERSIONS.items():
            if (found := header.get(f"{name}_version")) != version:
                newer = ": it needs a newer release" if isinstance(found, int) and found > version else ""
                raise ValueError(f"it has {name} version {shown(found)}, and this release has {version}{newer}")
        if header.pop("checksum", None) != _checksum(header, tensors):
            raise ValueError("its checksum does not match, so it is damaged or was altered")
        if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
            raise ValueError("it holds numbers that are not finite")
        with open(path, "rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        return Stored(tensors, Rules.from_dict(header.get("rules", {})), header.get("details", {}), sha256)
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from None


def save_weights(path: Path, weights: Weights, rules: Rules) -> None:
    save_tensors(path, weights, rules, {})


def load_network(path: Path) -> NetworkPolicy:
    """The policy in a weights file, or in a run folder."""
    path = path / WEIGHTS_FILE if path.is_dir() else path
    stored = load_tensors(path, MAX_WEIGHTS_BYTES)
    try:
        hidden_sizes(stored.tensors)
    except ValueError:
        raise ValueError(f"cannot load {path}: its tensors are not the weights of this release's network") from None
    policy = NetworkPolicy(stored.tensors, stored.rules)
    policy.sha256 = stored.sha256
    return policy


def _read(path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            text = (file.metadata() or {}).get(_HEADER_KEY)
            header = parse_json(text) if text else None
            if not isinstance(header, dict):
                raise ValueError("it is a safetensors file, but has no Gnak Gnak header")
            return header, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, TypeError, AttributeError) as error:
        raise ValueError(f"it is truncated, damaged or not a safetensors file ({error})") from None


def _checksum(header: Mapping[str, Any], tensors: Mapping[str, Array]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tensor.shape}".encode())
        digest.update(tensor.tobytes())
    return digest.hexdigest()
