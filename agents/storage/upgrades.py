"""All that reads the runs and reports of older releases."""

import hashlib
import itertools
import os
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from agents.storage.runs import fact_of, run_of

BEFORE_THEY_EXISTED: dict[str, Any] = {
    "max_gradient_norm": 0,
    "features": ("board", "hand", "plan", "risk", "seen", "gifts"),
    "averaging": 0,
    "noise_weighting": 0,
    "between_hands": False,
    "dense_rate": 1,
    "damping": 1e-8,
    "weight_decay": 0,
    "turns_per_card": 0,
}
"""What a stored run has if it does not name these settings."""

MARKS_OF_UNLISTED_FILES = {
    "results.csv": rb"\Arow,group,other,value,low,high,",
    "results.tex": rb"\A% Seed \d+, environment version ",
    "curves.pdf": rb"/MediaBox \[ 0 0 [\d.]+ 273\.6 \]",
    "curves.png": rb"(?s)IHDR....\x00\x00\x01\xa2.*Matplotlib",
}
"""What tells the files of a report whose page does not list them: the first lines, and the height of our pictures."""

_MOST_FILES_TRIED = 18
_FOLDERS = re.compile(r"[^@+]*[/\\]")


def upgraded_settings(saved: Mapping[str, Any], given: Collection[str]) -> dict[str, Any]:
    """Those of a checkpoint of version 1. Each of its two trainers for td left some unread, which now need a value."""
    settings = {**BEFORE_THEY_EXISTED, **saved}
    if saved.get("algo") == "ppo":
        return settings
    is_torch = saved.get("network") or saved.get("architecture") == "dense"
    looks_ahead = saved.get("lookahead") and not (saved.get("opponent") or saved.get("partner"))
    if (not is_torch or looks_ahead or "network_args" not in saved) and "rollout_steps" not in given:
        settings["rollout_steps"] = 384  # it played whole games, which take about as many
    unread = () if is_torch and not looks_ahead else ("max_gradient_norm", "auxiliary_weight")
    return settings | {name: 0 for name in unread if name not in given}


def upgraded_state(state: Mapping[str, Any]) -> dict[str, Any]:
    """In version 1, the weights that acted were the average too, and the policy was the only network."""
    return {re.sub("^acting/", "average/policy/", name): array for name, array in state.items()}


def is_input_of_older_run(
    role: str, origin: Mapping[str, Any], old_name: Any, name: Any, contents: list[Any], hashes: Collection[str]
) -> bool:
    """It recorded the hash of its starts, the files of its players, and nothing of `init`. So the names count too."""
    if role == "starts" and role in origin:
        return contents == [origin[role]]
    if role == "init" or not (recorded := origin.get(role)):
        return _as_texts(name) == _as_texts(old_name)
    has_files = is_digest_of_some(recorded, hashes) if isinstance(recorded, str) else {*recorded.values()} <= {*hashes}
    now, before = ([_FOLDERS.sub("", text) for text in _as_texts(each)] for each in (name, old_name))
    return has_files and now == before


def _as_texts(names: str | Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else [*(names or ())]


def partners_of_older_run(weights: Path) -> set[str]:
    """Its weights do not say whom they were trained beside, so its settings must, and those of its `init`."""
    run, seen, names = run_of(weights), set[str](), set[str]()
    while run and os.path.realpath(run) not in seen:
        seen.add(os.path.realpath(run))
        if (met := fact_of(run, "origin", "strangers_met")) is not None:  # it has been resumed since
            return names | {*met}
        for team in _as_texts(fact_of(run, "settings", "partner")):
            names |= {member.strip(" <>").lower() for member in team.split("+")}
        init = os.path.expanduser(fact_of(run, "settings", "init") or "")
        began_with = Path(fact_of(run, "origin", "folder") or ".", init)
        first = began_with if began_with.exists() else Path(init)
        run = None if not init else first if first.is_dir() else run_of(first)
    return names


def upgraded_curve(points: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """A point that names no opponent was measured against greedy, and one with no `learned_steps` at its steps."""
    return [{"opponent": "greedy", "learned_steps": point["steps"], **point} for point in points]


def is_digest_of_some(digest: str, hashes: Collection[str]) -> bool:
    """An older run recorded one digest of its files' hashes, and may have missed some of the files."""
    sizes = range(len(hashes), -1, -1) if len(hashes) <= _MOST_FILES_TRIED else [len(hashes)]
    choices = (some for size in sizes for some in itertools.combinations(sorted(hashes), size))
    return any(hashlib.sha256(" ".join(some).encode()).hexdigest() == digest for some in choices)
