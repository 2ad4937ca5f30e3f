"""Train a team."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from agents.cli.options import (
    add_ray_option,
    add_rules_option,
    only_results_on_stdout,
    open_cluster,
    parse_assignments,
    parse_rules,
)
from agents.runs import CHECKPOINT_FILE, Diverged, newest_run
from agents.training.settings import DEFAULT_MINUTES, Settings
from gnak_env.checks import check_keys
from gnak_env.extras import require_extra
from gnak_env.formats.files import read_data

_FLAGS = (
    "team",
    "algo",
    "seed",
    "steps",
    "minutes",
    "opponent",
    "partner",
    "init",
    "device",
    "threads",
    "network",
    "architecture",
    "rules",
)
_NAMES = [setting.name for setting in fields(Settings)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--team", help="prune, blanc, rose or gris (default: prune)")
    parser.add_argument("--algo", help="td (default) or ppo")
    parser.add_argument("--seed", type=int, help="default: 0")
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--steps", type=int, help="decisions to learn from; the same seed then gives the same weights")
    budget.add_argument("--minutes", type=float, help=f"time to train (default: {DEFAULT_MINUTES:g})")
    parser.add_argument("--out", type=Path, help="the run's folder (default: a new one under runs/)")
    parser.add_argument("--resume", action="store_true", help="go on with the run in --out, or with the newest")
    parser.add_argument(
        "--opponent", metavar="POLICY", action="append", help="train against this policy, or A+B (default: self-play)"
    )
    parser.add_argument(
        "--partner",
        metavar="POLICY",
        action="append",
        help="train one seat, beside this policy. If either flag is repeated, each game draws one",
    )
    parser.add_argument(
        "--init", metavar="POLICY", help="start from these weights: champion, champion-2 or a run folder"
    )
    parser.add_argument("--network", metavar="FILE.py:NAME", help="train your own torch.nn.Module by td")
    parser.add_argument("--architecture", help="of the built-in network: gated (default), or dense for a GPU")
    parser.add_argument(
        "--device", help="where a torch network plays and any network learns: cpu (default), cuda or mps"
    )
    parser.add_argument("--threads", type=int, help="threads that play games (default: one for each core)")
    add_rules_option(parser)
    add_ray_option(parser)
    parser.add_argument("--config", type=Path, metavar="FILE.toml", help="settings from a file; flags override it")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="any other setting")


def run(arguments: argparse.Namespace) -> None:
    values = check_keys("--set", parse_assignments(arguments.set), _NAMES)
    values |= {flag: value for flag in _FLAGS if (value := getattr(arguments, flag)) is not None}
    with only_results_on_stdout(), reporting_divergence():
        path = train(out=arguments.out, resume=arguments.resume, config=arguments.config, ray=arguments.ray, **values)
    print(path)


def train(
    *,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    config: str | os.PathLike[str] | None = None,
    ray: str | None = None,
    **settings: Any,
) -> Path:
    """`gnak train`, with any setting of docs/training.md as a keyword. Returns the run's folder."""
    values = {name: _as_setting(name, value) for name, value in check_keys("the settings", settings, _NAMES).items()}
    from_file = check_keys(str(config), read_data(config), _NAMES) if config else {}
    if "steps" in values or "minutes" in values:
        from_file = {name: value for name, value in from_file.items() if name not in ("steps", "minutes")}
    values, folder = from_file | values, None if out is None else Path(out)
    if not resume:
        # A mistake shows before the slow import of torch.
        Settings.from_dict(values | ({"network": "a class"} if isinstance(values.get("network"), type) else {}))
    require_training()
    from agents.training import trainer

    with open_cluster(ray) as cluster:
        if resume:
            return trainer.resume(folder or newest_run(CHECKPOINT_FILE), values, cluster)
        return trainer.train(values, folder, cluster)


def _as_setting(name: str, value: Any) -> Any:
    """Settings are stored as JSON, so paths become text."""
    if name == "rules":
        return parse_rules(value)
    if name in ("opponent", "partner", "curve_opponents") and isinstance(value, list | tuple):
        names = [_as_setting(name, each) for each in value]
        return names[0] if len(names) == 1 else names
    if name == "device" and type(value).__module__ == "torch":
        return str(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


@contextmanager
def reporting_divergence() -> Iterator[None]:
    try:
        yield
    except Diverged as error:
        sys.exit(f"error: {error}")


def require_training() -> None:
    require_extra("train", "torch", "stable_baselines3", "sb3_contrib", "tensorboard", "matplotlib")
