"""Train a team."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import fields
from pathlib import Path
from typing import Any

from agents.commands.options import add_ray_option, add_rules_option, open_cluster, parse_assignments, parse_rules
from agents.runs import newest_run
from agents.training.settings import DEFAULT_MINUTES, Settings
from gnak_env.checks import check_keys
from gnak_env.extras import require_extra
from gnak_env.files import read_data

_FLAGS = ("team", "algo", "seed", "steps", "minutes", "opponent", "init", "device", "threads")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--team", help="prune, blanc, rose or gris (default: prune)")
    parser.add_argument("--algo", help="td (default) or ppo")
    parser.add_argument("--seed", type=int, help="default: 0")
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--steps", type=int, help="decisions to learn from; the same seed then gives the same weights")
    budget.add_argument("--minutes", type=float, help=f"time to train (default: {DEFAULT_MINUTES:g})")
    parser.add_argument("--out", type=Path, help="the run's folder (default: a new one under runs/)")
    parser.add_argument("--resume", action="store_true", help="go on with the run in --out, or with the newest")
    parser.add_argument("--opponent", metavar="POLICY", help="train against this policy (default: self-play)")
    parser.add_argument("--init", metavar="POLICY", help="start from these weights: champion, or a run folder")
    parser.add_argument("--device", help="where torch learns, such as cuda (default: cpu)")
    parser.add_argument("--threads", type=int, help="threads that play games (default: 2)")
    add_rules_option(parser)
    add_ray_option(parser)
    parser.add_argument("--config", type=Path, metavar="FILE.toml", help="settings from a file; flags override it")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="any other setting")


def run(arguments: argparse.Namespace) -> None:
    values = given_settings(arguments)
    if not arguments.resume:
        Settings.from_dict(values)  # a mistake shows before the slow import of torch
    require_training()
    from agents.training import run_folder, trainer

    with reporting_stops(), open_cluster(arguments.ray) as cluster:
        if arguments.resume:
            path = trainer.resume(arguments.out or newest_run(run_folder.CHECKPOINT_FILE), values, cluster)
        else:
            path = trainer.train(values, arguments.out, cluster)
    print(path)


@contextmanager
def reporting_stops() -> Iterator[None]:
    """Gives a run that ends early its message and exit code. What a user's policy prints goes to standard error."""
    from agents.training import trainer

    try:
        with redirect_stdout(sys.stderr):
            yield
    except trainer.Stopped as stop:
        print(stop, file=sys.stderr)
        sys.exit(128 + stop.signal_number)
    except trainer.Diverged as error:
        sys.exit(f"error: {error}")


def require_training() -> None:
    require_extra("train", "torch", "stable_baselines3", "sb3_contrib", "tensorboard", "matplotlib", "filelock")


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    names = [setting.name for setting in fields(Settings)]
    from_file = check_keys(str(arguments.config), read_data(arguments.config), names) if arguments.config else {}
    flags = check_keys("--set", parse_assignments(arguments.set), names)
    flags |= {flag: value for flag in _FLAGS if (value := getattr(arguments, flag)) is not None}
    if arguments.rules is not None:
        flags["rules"] = parse_rules(arguments.rules)
    if "steps" in flags or "minutes" in flags:
        from_file = {name: value for name, value in from_file.items() if name not in ("steps", "minutes")}
    return from_file | flags
