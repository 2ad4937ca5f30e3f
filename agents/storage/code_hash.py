"""Tells one version of our code from another, which the number of a release does not."""

import hashlib
from functools import cache
from pathlib import Path

from gnak_env.modules import OUR_PACKAGES


@cache
def code_sha256() -> str:
    """Of the source and the shipped weights and prices, wherever they are and whatever their line endings."""
    root = Path(__file__).parents[2]
    names = [
        path.relative_to(root).as_posix()
        for package in OUR_PACKAGES
        for suffix in ("py", "safetensors", "npz")
        for path in (root / package).rglob(f"*.{suffix}")
    ]
    digest = hashlib.sha256()
    for name in sorted(name for name in names if "/." not in name):  # editors keep hidden copies
        data = (root / name).read_bytes()
        data = data.replace(b"\r\n", b"\n") if name.endswith(".py") else data
        digest.update(f"{name} {len(data)}\n".encode() + data)
    return digest.hexdigest()


code_sha256()  # now, while the files are those that were imported: they may be edited during a long run
