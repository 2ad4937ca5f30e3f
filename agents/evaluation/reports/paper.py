"""A comparison as files for a paper: CSV, a LaTeX table, and learning curves."""

import csv
import io
from collections.abc import Mapping
from typing import Any

from tabulate import tabulate

from agents.evaluation.reports.curves import curve_opponents, draw_groups
from agents.evaluation.reports.games import as_text
from agents.evaluation.reports.tables import by_track, difference_table, group_table, provenance
from agents.evaluation.reports.terminal import printable
from agents.storage.report_folder import CSV_FILE, CURVE_FILES, LATEX_FILE

_COLUMNS = ("row", "group", "other", "value", "low", "high", "probability_of_improvement", "version", "code_sha256")
CSV_VERSION = 1

_LATEX = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    **{letter: f"{{{letter}}}" for letter in "[]*"},  # after a line's end these would be its arguments
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def paper_files(results: Mapping[str, Any]) -> dict[str, bytes]:
    """By name. Only a finished comparison has any."""
    if "groups" not in results:
        return {}
    files = {CSV_FILE: _csv(results).encode(errors="replace"), LATEX_FILE: _latex(results).encode(errors="replace")}
    if opponents := curve_opponents(results["groups"]):
        pictures = draw_groups(results["groups"], opponents, [name.rpartition(".")[2] for name in CURVE_FILES])
        files |= zip(CURVE_FILES, pictures, strict=True)
    return files


def _csv(results: Mapping[str, Any]) -> str:
    rows = []
    for track, groups, pairs in by_track(results):
        of = f"{track} " * bool(track)
        for group in groups:
            name = as_text(group["name"])
            rows.append([f"{of}group", name, "", group["mean"], *group["interval"], ""])
            rows += [[f"{of}run", name, as_text(run["name"]), run["win_rate"], "", "", ""] for run in group["runs"]]
        for pair in pairs:
            figures = pair["difference"], *pair["interval"], pair["probability_of_improvement"]
            rows.append([f"{of}difference", as_text(pair["first"]), as_text(pair["second"]), *figures])
    text = io.StringIO()
    csv.writer(text).writerows([_COLUMNS, *([*row, CSV_VERSION, results["code_sha256"]] for row in rows)])
    return text.getvalue()


def _latex(results: Mapping[str, Any]) -> str:
    def escaped(text: str) -> str:
        return printable(text).translate(str.maketrans(_LATEX))

    parts = ["\n".join(f"% {printable(line)}" for line in provenance(results))]
    for table in filter(lambda table: table.rows, (group_table(results), difference_table(results))):
        rows = [[escaped(cell.text) for cell in row] for row in table.rows]
        header = [escaped(name) for name in table.header]
        parts.append(tabulate(rows, header, "latex_raw", colalign=table.alignment, disable_numparse=True))
    return "\n\n".join(parts) + "\n"
