"""What `gnak exam` does with its flags."""

import argparse
from collections.abc import Mapping
from typing import Any

from agents.cli.options import keywords, only_results_on_stdout, showing
from agents.evaluation.exam.marks import KINDS
from agents.evaluation.exam.sitting import exam
from agents.evaluation.reports.tables import Table, hash_lines, release_line
from agents.evaluation.reports.terminal import paragraphs


def run(arguments: argparse.Namespace) -> None:
    with showing(arguments.json, _in_words) as show:
        with only_results_on_stdout():
            results = exam(*arguments.policies, **keywords(arguments, "policies"))
        show(results)


def _in_words(results: Mapping[str, Any]) -> str:
    policies = results["policies"]
    losses = [
        [each["name"], *map(_with_margin, (each, *map(each["by_kind"].get, KINDS))), f"{each['decisions']:,}"]
        for each in policies
    ]
    warning = [] if results["complete"] else ["Incomplete: the exam stopped before every decision had its answer."]
    title = f"Exam {results['exam']}: thousandths of a win given up in a decision, with 95% intervals"
    tables = [Table(title, ["policy", "loss", *KINDS, "decisions"], losses)]
    if gaps := [[each["first"], each["second"], _with_margin(each)] for each in results["differences"]]:
        tables.append(Table("What A gives up beyond B, on the same decisions", ["A", "B", "difference"], gaps, 2))
    sources = [release_line(results), *(line for each in policies for line in hash_lines(each["name"], each))]
    return paragraphs(warning, *tables, *map(_answers, policies), sources)


def _answers(policy: Mapping[str, Any]) -> list[str]:
    lines = [f"The worst answers of {policy['name']}"] * bool(policy["worst"])
    for answer in policy["worst"]:
        lines.append(f"{1000 * answer['loss']:6.0f}  played  {answer['played']} (decision {answer['decision']})")
        lines.append(f"{'':8}best    {answer['best']}")
    counts = "{invalid_replies:,} of {replies:,} replies of {name} were invalid. Moves given up: {moves_given_up:,}"
    return [*lines, counts.format_map(policy)] if "replies" in policy else lines


def _with_margin(mean: Mapping[str, Any] | None) -> str:
    if mean is None:
        return "-"
    margin = f" ± {1000 * (mean['interval'][1] - mean['loss']):.1f}" if mean["interval"] else ""
    return f"{1000 * mean['loss']:.1f}{margin}"
