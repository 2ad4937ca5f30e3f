"""Checks a command's outputs before its work starts, so that it destroys no input and loses no result."""

import errno
import itertools
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from agents.storage.runs import CHECKPOINT_FILE, SETTINGS_FILE, SNAPSHOTS, WEIGHTS_FILE, fact_of
from agents.storage.writing import is_stream

MODEL_SUFFIXES = (".pt", ".pth", ".zip", ".pkl", ".pickle", ".ckpt", ".onnx", ".npz", ".npy", ".h5", ".keras")
_NEVER_OUTPUT = (".py", ".safetensors", ".toml", *MODEL_SUFFIXES)  # a policy may have read these without our knowing
_SIGNS_OF_A_RUN = (CHECKPOINT_FILE, WEIGHTS_FILE, ".lock")
_PARTS_OF_A_RUN = (*_SIGNS_OF_A_RUN, SETTINGS_FILE, "log.csv", "curve.png", "tensorboard", SNAPSHOTS)
_ENDINGS = {
    "--record": (".jsonl", ".jsonl.gz", ".ndjson", ".ndjson.gz", ".json", ".json.gz", ".gz"),
    "--csv": (".csv", ".csv.gz", ".gz"),
    "--out": (".json",),
    "--gif": (".gif",),
}
_FORMATS = re.compile(
    r"(\.(jsonl?|ndjson|[ct]sv|xlsx?|ods|parquet|pq|arrow|feather|orc|avro|hdf5?|mat|db|sqlite3?|msgpack|tfrecords?|xml"
    r"|ya?ml|html?|pdf|tex|md|gif|a?png|jpe?g|svg|webp|avif|bmp|tiff?|mp4|webm|mov|avi|mkv|tar|tgz|gz|gzip|bz2|xz|lzma"
    rf"|zstd?|lz4|br|7z|rar|{'|'.join(suffix[1:] for suffix in _NEVER_OUTPUT)}))(\.gz)?$"
)
"""The endings that promise a format. Any other name promises none."""


def check_outputs(files: Mapping[str, Path], inputs: Iterable[Path], folder: Path | None = None) -> None:
    """`files` are by the flag that names them. `folder` is a report's, which may not be there yet."""
    if folder:
        check_folder("--report", folder)
    to_be_made = [folder.resolve(), *folder.resolve().parents] if folder else []
    for flag, path in files.items():
        if path.is_dir() or path.resolve() in to_be_made:
            raise ValueError(f"{flag} takes a file, and {path} is a folder")
    replaced = {flag: path for flag, path in files.items() if not is_stream(path)}
    for (flag, path), (other_flag, other) in itertools.combinations(replaced.items(), 2):
        if _is_same(path, other):
            raise ValueError(f"{flag} and {other_flag} would both write {path}")
    inputs = list(inputs)
    for flag, path in replaced.items():
        if any(_is_same(path, each) for each in inputs):
            raise ValueError(f"{flag} would overwrite {path}, which this command reads")
        ends = [path.parent.resolve() / path.name, path.resolve()]  # of a link, either of which may be the run's
        if path.exists() and any(end.suffix.lower() in _NEVER_OUTPUT for end in ends):
            raise ValueError(f"{flag} would overwrite {path}, which holds code, settings or a model")
        if run := next((part.parent for end in ends for part in (end, *end.parents) if _is_part_of_a_run(part)), None):
            raise ValueError(f"{flag} would write {path}, which belongs to the run {run}")
        if flag in _ENDINGS and (ending := _FORMATS.search(path.name.lower())) and ending[0] not in _ENDINGS[flag]:
            raise ValueError(f"{flag} writes no {ending[0]} file: end the name {path} with {_ENDINGS[flag][0]}")
        if path.exists():
            _check_writable(path, path)
        if path.resolve().parent not in to_be_made:
            _check_writable(path.resolve().parent, path, is_folder=True)


def check_folder(flag: str, folder: Path) -> None:
    """Raise unless files can be written in the folder, once it has been made."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    if not nearest.is_dir():
        raise ValueError(f"{flag} takes a folder, and {nearest} is a file")
    _check_writable(nearest, folder, is_folder=True)


def _is_part_of_a_run(path: Path) -> bool:
    """Whether or not it is there yet, since the trainer may be running or be resumed."""
    return path.name.lower() in _PARTS_OF_A_RUN and (
        any(path.with_name(sign).exists() for sign in _SIGNS_OF_A_RUN) or bool(fact_of(path.parent, "settings", "algo"))
    )


def _check_writable(path: Path, known_as: Path, is_folder: bool = False) -> None:
    if not (path.is_dir() if is_folder else path.exists()):
        raise OSError(errno.ENOENT, os.strerror(errno.ENOENT), str(known_as))
    if not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(known_as))


def _is_same(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return os.path.normcase(one.resolve()) == os.path.normcase(other.resolve())
