"""Exports a commit, so that a benchmark can run it beside this checkout. It needs the git history."""

import os
import subprocess
import tarfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def checkout_of(commit: str) -> Path:
    """It is kept under build/, with its compiled kernels."""
    folder = ROOT / "build" / f"release-{commit}"
    if not folder.exists():
        with subprocess.Popen(["git", "archive", commit], cwd=ROOT, stdout=subprocess.PIPE) as git:
            tarfile.open(fileobj=git.stdout, mode="r|").extractall(folder, filter="data")  # noqa: SIM115
    return folder


def environment(checkout: Path) -> dict[str, str]:
    return {**os.environ, "PYTHONPATH": str(checkout)}
