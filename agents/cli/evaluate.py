"""What `gnak evaluate` does with its flags."""

import argparse

from agents import api
from agents.cli.options import keywords, only_results_on_stdout, showing


def run(arguments: argparse.Namespace) -> None:
    options = keywords(arguments, "policies")
    with showing(arguments.json) as show:
        show(api.evaluate(*arguments.policies, **options, _around_policies=only_results_on_stdout))
