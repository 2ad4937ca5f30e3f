"""Train a team."""

import argparse
from pathlib import Path

from agents import api
from agents.cli.options import (
    add_ray_option,
    add_rules_option,
    add_starts_option,
    only_results_on_stdout,
    reporting_divergence,
)
from agents.loading.rules import parse_assignments
from agents.training.defaults import DEFAULT_MINUTES
from gnak_env.checks import check_keys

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
    "starts",
    "snapshots",
    "curve_steps",
    "curve_games",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--team", help="prune, blanc, rose or gris (default: prune)")
    parser.add_argument("--algo", help="td (default), mappo or ppo")
    parser.add_argument("--seed", type=int, help="default: 0")
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--steps", type=int, help="decisions to learn from; the same seed then gives the same weights")
    budget.add_argument("--minutes", type=float, help=f"time to train (default: {DEFAULT_MINUTES:g})")
    parser.add_argument("--out", type=Path, help="the run's folder (default: a new one under runs/)")
    parser.add_argument(
        "--resume",
        nargs="?",
        const=True,
        default=False,
        metavar="auto",
        help="go on with the run in --out, or with the newest. With auto, start it if it is not there yet",
    )
    parser.add_argument("--snapshots", type=int, metavar="N", help="keep the policy about every N decisions")
    parser.add_argument("--curve-steps", type=int, metavar="N", help="decisions between the points of the curve")
    parser.add_argument("--curve-games", type=int, metavar="N", help="games for each point of the curve")
    parser.add_argument(
        "--opponent", metavar="POLICY", action="append", help="train against this policy, or A+B (default: self-play)"
    )
    parser.add_argument(
        "--partner",
        metavar="POLICY",
        action="append",
        help="train one seat, beside this policy. If either flag is repeated, each game draws one",
    )
    parser.add_argument("--init", metavar="POLICY", help="start from these weights: a champion or a run folder")
    parser.add_argument("--network", metavar="FILE.py:NAME", help="train your own torch.nn.Module by td or mappo")
    parser.add_argument("--architecture", help="of the built-in network: gated (default), or dense for a GPU")
    parser.add_argument(
        "--device", help="where a torch network plays and any network learns: cpu (default), cuda or mps"
    )
    parser.add_argument("--threads", type=int, help="threads that play games (default: one for each core)")
    add_rules_option(parser)
    add_starts_option(parser)
    add_ray_option(parser)
    parser.add_argument("--config", type=Path, metavar="FILE.toml", help="settings from a file; flags override it")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="any other setting")


def run(arguments: argparse.Namespace) -> None:
    values = check_keys("--set", parse_assignments(arguments.set), api.setting_names())
    values |= {flag: value for flag in _FLAGS if (value := getattr(arguments, flag)) is not None}
    with only_results_on_stdout(), reporting_divergence():
        path = api.train(
            out=arguments.out, resume=arguments.resume, config=arguments.config, ray=arguments.ray, **values
        )
    print(path)
