"""A comparison as files for a paper: CSV, a LaTeX table, and learning curves."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tabulate import tabulate

from agents.evaluation.curves import Point, draw_groups
from agents.evaluation.games_csv import as_text
from agents.evaluation.tables import difference_table, group_table, provenance
from agents.evaluation.terminal import printable
from agents.storage import write_whole

CSV_FILE, LATEX_FILE, CURVE_FILES = "results.csv", "results.tex", ("curves.pdf", "curves.png")
FILES = (CSV_FILE, LATEX_FILE, *CURVE_FILES)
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


def write_files(folder: Path, results: Mapping[str, Any], curves: Mapping[str, Sequence[Sequence[Point]]]) -> None:
    write_whole(folder / CSV_FILE, _csv(results).encode(errors="replace"))
    write_whole(folder / LATEX_FILE, _latex(results).encode(errors="replace"))
    pictures = draw_groups(curves, [name.rpartition(".")[2] for name in CURVE_FILES]) if any(curves.values()) else []
    for name, picture in zip(CURVE_FILES, pictures, strict=False):
        write_whole(folder / name, picture)
    for name in () if pictures else CURVE_FILES:
        (folder / name).unlink(missing_ok=True)  # an earlier comparison's


def _csv(results: Mapping[str, Any]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["row", "group", "other", "value", "low", "high", "probability_of_improvement", "version"])
    for group in results["groups"]:
        name = as_text(group["name"])
        writer.writerow(["group", name, "", group["mean"], *group["interval"], "", CSV_VERSION])
        writer.writerows(
            ["run", name, as_text(run["name"]), run["win_rate"], "", "", "", CSV_VERSION] for run in group["runs"]
        )
    for pair in results["pairs"]:
        figures = pair["difference"], *pair["interval"], pair["probability_of_improvement"]
        writer.writerow(["difference", as_text(pair["first"]), as_text(pair["second"]), *figures, CSV_VERSION])
    return text.getvalue()


def _latex(results: Mapping[str, Any]) -> str:
    def escaped(text: str) -> str:
        return printable(text).translate(str.maketrans(_LATEX))

    parts = [f"% {printable(provenance(results)[0])}"]
    for table in filter(lambda table: table.rows, (group_table(results), difference_table(results))):
        rows = [[escaped(cell.text) for cell in row] for row in table.rows]
        header = [escaped(name) for name in table.header]
        parts.append(tabulate(rows, header, "latex_raw", colalign=table.alignment, disable_numparse=True))
    return "\n\n".join(parts) + "\n"
