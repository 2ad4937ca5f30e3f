"""What `gnak train` does with its flags."""

import argparse

from agents import api
from agents.cli.options import (
    only_results_on_stdout,
    reporting_divergence,
)
from agents.loading.rules_argument import parse_assignments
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


def run(arguments: argparse.Namespace) -> None:
    values = check_keys("--set", parse_assignments(arguments.set), api.setting_names())
    values |= {flag: value for flag in _FLAGS if (value := getattr(arguments, flag)) is not None}
    with only_results_on_stdout(), reporting_divergence():
        path = api.train(
            out=arguments.out, resume=arguments.resume, config=arguments.config, ray=arguments.ray, **values
        )
    print(path)
