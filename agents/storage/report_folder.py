"""A report's folder holds one report. A new one takes the whole place of the last, and leaves all other files alone."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from agents.storage.upgrades import MARKS_OF_UNLISTED_FILES
from agents.storage.writing import sha256_of, write_together

PAGE, RESULTS, CSV_FILE, LATEX_FILE = "index.html", "results.json", "results.csv", "results.tex"
CURVE_FILES = ("curves.pdf", "curves.png")
MATRIX_FILE = "matrix.pdf"
COMPARISON_FILES, CROSS_PLAY_FILES = (CSV_FILE, LATEX_FILE, *CURVE_FILES), (LATEX_FILE, MATRIX_FILE)
PAPER_FILES = (*COMPARISON_FILES, MATRIX_FILE)
"""Those that some reports add. The page lists their hashes, which tell them from a user's files of the same names."""

_LIST = re.compile(rb'<meta name="files" content="([^"]*)">')
_MARKS = {
    PAGE: rb"<title>Gnak Gnak (match|gauntlet|tournament|cross-play|suite|comparison)<",
    RESULTS: rb'"version": \d+,\s*"kind": "',
    **MARKS_OF_UNLISTED_FILES,
}


def check_report(folder: Path, names: Collection[str]) -> None:
    """Raise unless a report with these files would destroy nothing of the user's, and leave nothing of another."""
    listed = _listed(folder) or {}
    for name in (PAGE, RESULTS, *PAPER_FILES):
        path = folder / name
        if not path.is_file() or not path.stat().st_size or _is_ours(path):
            continue
        if name in listed:
            raise ValueError(f"{path} was changed after its report was written: move it, or choose another --report")
        if name in names:
            raise ValueError(f"--report would overwrite {path}, which is not from a report: choose another folder")


def replace_report(folder: Path, files: Mapping[str, bytes]) -> None:
    outdated = [folder / name for name in PAPER_FILES if name not in files and _is_ours(folder / name)]
    write_together({folder / name: data for name, data in files.items()}, outdated)


def _is_ours(path: Path) -> bool:
    if path.name in PAPER_FILES and (listed := _listed(path.parent)) is not None:
        return path.is_file() and listed.get(path.name) == sha256_of(path)
    start = _start_of(path, 2**16 if path.name in CURVE_FILES else 1000)
    return path.name in _MARKS and re.search(_MARKS[path.name], start) is not None


def _listed(folder: Path) -> dict[str, str] | None:
    found = _LIST.search(_start_of(folder / PAGE, 1000))
    return dict(re.findall(r"(\S+):(\w+)", found[1].decode(errors="replace"))) if found else None


def _start_of(path: Path, size: int) -> bytes:
    if not path.is_file():
        return b""
    with open(path, "rb") as file:
        return file.read(size)
