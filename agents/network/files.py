"""Weights and checkpoints on disk: safetensors with a checked JSON header. Loading one never runs code."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from agents.network.gated.design import FEATURES_VERSION
from agents.storage.runs import WEIGHTS_FILE
from agents.storage.writing import sha256_of, write_whole
from gnak_env import ENV_VERSION, Rules
from gnak_env.checks import shown
from gnak_env.engine import Array
from gnak_env.formats.files import parse_json
from gnak_env.rules import as_stored

FORMAT_VERSION = 1
MAX_WEIGHTS_BYTES, MAX_CHECKPOINT_BYTES = 2**33, 2**36

_HEADER_KEY = "gnak_gnak"
_VERSIONS_READ: dict[str, Sequence[int]] = {
    "format": [FORMAT_VERSION],
    "environment": [ENV_VERSION],
    "features": range(1, FEATURES_VERSION + 1),
}


class Stored(NamedTuple):
    tensors: dict[str, Array]
    rules: Rules
    details: dict[str, Any]
    network: dict[str, Any]  # what the file says of its design
    sha256: str  # of the whole file


def save_tensors(
    path: Path, tensors: Mapping[str, Array], rules: Rules, network: Mapping[str, Any], details: Mapping[str, Any]
) -> None:
    """Raises ValueError for what `load_tensors` would refuse, and the old file then stands."""
    tensors = {name: np.asarray(each, order="C") for name, each in tensors.items()}  # the bytes are saved as they lie
    versions = {"format_version": FORMAT_VERSION, "environment_version": ENV_VERSION}
    network = dict(network)
    versions["features_version"] = network.pop("features_version", FEATURES_VERSION)
    header = {**versions, "network": network, "rules": as_stored(rules), "details": details}
    try:
        header = parse_json(json.dumps(header))
        check_numbers(tensors, network)
    except ValueError as error:
        raise ValueError(f"cannot save {path}: {error}") from None
    metadata = {_HEADER_KEY: json.dumps({**header, "checksum": _checksum(header, tensors)})}
    write_whole(path, safetensors.numpy.save(tensors, metadata))


def load_tensors(path: Path, max_bytes: int) -> Stored:
    """Raises ValueError, with the cause, for a file that is cut short, altered or made for another version."""
    try:
        if not path.is_file():
            raise ValueError("there is no such file")
        if path.stat().st_size > max_bytes:
            raise ValueError(f"it is larger than the limit of {max_bytes // 2**30} GiB")
        header, tensors = _read(path)
        for name, versions in _VERSIONS_READ.items():
            if (found := header.get(f"{name}_version")) not in versions:
                newer = ": it needs a newer release" if isinstance(found, int) and found > versions[-1] else ""
                raise ValueError(f"it has {name} version {shown(found)}, and this release has {versions[-1]}{newer}")
        if header.pop("checksum", None) != _checksum(header, tensors):
            raise ValueError("its checksum does not match, so it is damaged or was altered")
        network = {**header.get("network", {}), "features_version": header["features_version"]}
        check_numbers(tensors, network)
        rules = Rules.from_dict(header.get("rules", {}))
        return Stored(tensors, rules, header.get("details", {}), network, sha256_of(path))
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from None


def check_numbers(tensors: Mapping[str, Array], network: Mapping[str, Any]) -> None:
    for name, tensor in tensors.items():
        if np.isnan(tensor).any() if "module" in network else not np.isfinite(tensor).all():  # a mask may hold -inf
            raise ValueError(f"it holds numbers that are not finite, in {name}")


def weights_file(path: Path) -> Path:
    """A run folder's weights file, or else the path itself."""
    return path / WEIGHTS_FILE if os.path.isdir(path) else path


def is_weights_file(path: Path) -> bool:
    """Whether it is one of ours, whole or not."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            return _HEADER_KEY in (file.metadata() or {})
    except (safetensors.SafetensorError, OSError):
        return False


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
        digest.update(tensor.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
