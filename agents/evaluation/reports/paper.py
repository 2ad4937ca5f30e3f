"""A comparison or a cross-play as files for a paper: CSV, LaTeX tables and figures."""

import csv
import io
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from tabulate import tabulate

from agents.evaluation.reports.curves import curve_opponents, draw_groups, draw_matrix
from agents.evaluation.reports.games import as_text
from agents.evaluation.reports.tables import (
    Table,
    by_track,
    cross_play_table,
    difference_table,
    gap_table,
    group_table,
    provenance,
)
from agents.evaluation.reports.terminal import printable
from agents.storage.report_folder import CSV_FILE, CURVE_FILES, LATEX_FILE, MATRIX_FILE
from gnak_env.extras import MissingExtra, require_extra
from gnak_env.render.names import short_names

_COLUMNS = ("row", "group", "other", "value", "low", "high", "probability_of_improvement")
CSV_VERSION = 1
_LONGEST_LABEL = 24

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
    """By name. Only a finished comparison or cross-play has any."""
    if "cross_play" in results:
        return {LATEX_FILE: _latex(results, cross_play_table, gap_table), **_matrix_figure(results)}
    if "groups" not in results:
        return {}
    files = {CSV_FILE: _csv(results), LATEX_FILE: _latex(results, group_table, difference_table)}
    if opponents := curve_opponents(results["groups"]):
        pictures = draw_groups(results["groups"], opponents, [name.rpartition(".")[2] for name in CURVE_FILES])
        files |= zip(CURVE_FILES, pictures, strict=True)
    return files


def _matrix_figure(results: Mapping[str, Any]) -> dict[str, bytes]:
    try:
        require_extra("compare", "matplotlib")
    except MissingExtra as missing:
        warnings.warn(f"the report has no {MATRIX_FILE}, since {missing}", stacklevel=1)
        return {}
    labels = short_names(results["cross_play"]["policies"], _LONGEST_LABEL)
    names = [printable(labels[name]) for name in results["cross_play"]["policies"]]
    return {MATRIX_FILE: draw_matrix(names, results["cross_play"]["matrix"], printable(results["teams"][-1]["name"]))}


def _csv(results: Mapping[str, Any]) -> bytes:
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
    text, last = io.StringIO(), {"version": CSV_VERSION, "code_sha256": results["code_sha256"]}
    if partners := results.get("partners"):
        last["partner"] = as_text(" or ".join(partners))
    csv.writer(text).writerows([[*_COLUMNS, *last], *([*row, *last.values()] for row in rows)])
    return text.getvalue().encode(errors="replace")


def _latex(results: Mapping[str, Any], *tables: Callable[[Mapping[str, Any]], Table]) -> bytes:
    def escaped(text: str) -> str:
        return printable(text).translate(str.maketrans(_LATEX))

    parts = ["\n".join(f"% {printable(line)}" for line in provenance(results))]
    for table in filter(lambda table: table.rows, (make(results) for make in tables)):
        rows = [[escaped(cell) for cell in row] for row in table.rows]
        header = [escaped(name) for name in table.header]
        tabular = tabulate(rows, header, "latex_raw", colalign=table.alignment, disable_numparse=True)
        parts.append(f"% {printable(table.title)}\n{tabular}")
    return ("\n\n".join(parts) + "\n").encode(errors="replace")
