"""What `gnak exam` does with its flags."""

import argparse
from collections.abc import Mapping
from typing import Any

from agents.cli.options import only_results_on_stdout, showing
from agents.evaluation.exam.marks import KINDS
from agents.evaluation.exam.sitting import exam
from agents.evaluation.reports.tables import Cell, Table, hash_lines, release_line
from agents.evaluation.reports.terminal import format_table, printable


def run(arguments: argparse.Namespace) -> None:
    options = {name: value for name, value in vars(arguments).items() if name not in ("command", "policies", "json")}
    with showing(arguments.json, _in_words) as show:
        with only_results_on_stdout():
            results = exam(*arguments.policies, **options)
        show(results)


def _in_words(results: Mapping[str, Any]) -> str:
    policies = results["policies"]
    losses = [
        [each["name"], *map(_with_margin, (each, *map(each["by_kind"].get, KINDS))), f"{each['decisions']:,}"]
        for each in policies
    ]
    parts = [] if results["complete"] else ["Incomplete: the exam stopped before every decision had its answer."]
    title = f"Exam {results['exam']}: thousandths of a win given up in a decision, with 95% intervals"
    parts.append(_table(title, ["policy", "loss", *KINDS, "decisions"], losses, 1))
    if gaps := [[each["first"], each["second"], _with_margin(each)] for each in results["differences"]]:
        parts.append(_table("What A gives up beyond B, on the same decisions", ["A", "B", "difference"], gaps, 2))
    for each in policies:
        lines = [f"The worst answers of {each['name']}"] * bool(each["worst"])
        for answer in each["worst"]:
            lines += [
                f"{1000 * answer['loss']:6.0f}  played  {answer['played']} (decision {answer['decision']})",
                f"{'':8}best    {answer['best']}",
            ]
        if "replies" in each:
            counts = (
                "{invalid_replies:,} of {replies:,} replies of {name} were invalid. Moves given up: {moves_given_up:,}"
            )
            lines.append(counts.format_map(each))
        parts.append("\n".join(map(printable, lines)))
    sources = [release_line(results), *(line for each in policies for line in hash_lines(each["name"], each))]
    return "\n\n".join(filter(None, [*parts, "\n".join(map(printable, sources))]))


def _table(title: str, header: list[str], rows: list[list[str]], name_columns: int) -> str:
    return format_table(Table(title, header, [[*map(Cell, row)] for row in rows], name_columns))


def _with_margin(mean: Mapping[str, Any] | None) -> str:
    if mean is None:
        return "-"
    margin = f" ± {1000 * (mean['interval'][1] - mean['loss']):.1f}" if mean["interval"] else ""
    return f"{1000 * mean['loss']:.1f}{margin}"
