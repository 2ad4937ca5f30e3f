"""What `gnak compare` does with its flags."""

import argparse
from collections.abc import Sequence

from agents import api
from agents.cli.options import keywords, only_results_on_stdout, showing


def run(arguments: argparse.Namespace) -> None:
    with showing(arguments.json) as show:
        with only_results_on_stdout():
            results = api.compare(_parse_groups(arguments.groups), **keywords(arguments, "groups"))
        show(results)


def _parse_groups(texts: Sequence[str]) -> dict[str, str]:
    groups: dict[str, str] = {}
    for text in texts:
        name, _, policies = (part.strip() for part in text.partition("="))
        if not name or not policies.strip(", "):
            raise ValueError(f"a group is NAME=POLICY[,POLICY...], such as td=runs/td-*, not {text}")
        if name in groups:
            raise ValueError(f"two groups are named {name}")
        groups[name] = policies
    return groups
