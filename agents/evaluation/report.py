"""Results as one HTML page that needs no other file."""

import json
import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from agents.evaluation.tables import notes, provenance, tables
from agents.storage import write_whole

PAGE, RESULTS = "index.html", "results.json"
_OUR_MARKS = {
    PAGE: rb"<title>Gnak Gnak (match|gauntlet|tournament|cross-play|suite|comparison)<",
    RESULTS: rb'"version": \d+,\s*"kind": "',
}


def check_report(folder: Path, more_files: Sequence[str] = ()) -> None:
    """A report replaces only an earlier report."""
    # The files of a comparison bear no mark, so the results beside them must say that they are one's.
    for name, mark in (_OUR_MARKS | dict.fromkeys(more_files, rb'"kind": "comparison"')).items():
        if (path := folder / name).is_file():
            with open(folder / RESULTS if name in more_files and (folder / RESULTS).is_file() else path, "rb") as file:
                start = file.read(1000)
            if start and not re.search(mark, start):
                raise ValueError(f"--report would overwrite {path}, which is not from a report: choose another folder")


def write_report(folder: Path, results: Mapping[str, Any]) -> Path:
    """Write the page, and the results beside it as JSON. Returns the page's path."""
    template = files("agents.evaluation").joinpath("report.html.jinja").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    page = environment.from_string(template).render(
        results=results,
        tables=tables(results),
        provenance=provenance(results),
        chart=_chart(results),
        notes=notes(results),
    )
    write_whole(folder / RESULTS, json.dumps(results, indent=2) + "\n")
    write_whole(folder / PAGE, page.encode(errors="replace"))
    return folder / PAGE


def _chart(results: Mapping[str, Any]) -> dict[str, Any]:
    """A point and its interval for each rating, group, track or match, as percentages of the chart's width."""
    points: list[tuple[Any, ...]]
    if "ratings" in results:
        points = [(each["name"], f"{each['elo']:+.0f}", each["elo"], *each["interval"]) for each in results["ratings"]]
        ends = [end for point in points for end in point[2:]]
        margin = 0.03 * (max(ends) - min(ends)) + 1
        title, left, right, mark = f"Elo, with {results['anchor']} at 0", min(ends) - margin, max(ends) + margin, 0.0
    elif "groups" in results or "tracks" in results:
        means = [(each["name"], each["mean"], each["interval"]) for each in results.get("groups", ())]
        means += [(name, track["score"], track["interval"]) for name, track in results.get("tracks", {}).items()]
        points = [(name, f"{mean:.1%}", mean, *interval) for name, mean, interval in means]
        title, left, right, mark = "Mean win rate, with a line at 50%", -0.02, 1.02, 0.5
    else:
        points = [
            (
                f"{each['first']} against {each['second']}",
                f"{each['win_rate']:.1%}",
                each["win_rate"],
                *each["interval"],
            )
            for each in results["matches"]
        ]
        title, left, right, mark = "Win rate, with a line at 50%", -0.02, 1.02, 0.5

    def across(value: float) -> float:
        return round(100 * (value - left) / (right - left), 2)

    rows = [(name, label, *map(across, values)) for name, label, *values in points]
    return {"title": title, "mark": across(mark), "rows": rows}
