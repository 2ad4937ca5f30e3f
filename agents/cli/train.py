"""What `gnak train` does with its flags."""

import argparse

from agents import api
from agents.cli.options import keywords, only_results_on_stdout, reporting_divergence
from agents.loading.rules_argument import parse_assignments
from gnak_env.checks import check_keys

_OTHER_FLAGS = ("out", "resume", "config", "ray", "set")  # all the rest are settings


def run(arguments: argparse.Namespace) -> None:
    values = check_keys("--set", parse_assignments(arguments.set), api.setting_names())
    values |= {name: value for name, value in keywords(arguments, *_OTHER_FLAGS).items() if value is not None}
    with only_results_on_stdout(), reporting_divergence():
        path = api.train(
            out=arguments.out, resume=arguments.resume, config=arguments.config, ray=arguments.ray, **values
        )
    print(path)
