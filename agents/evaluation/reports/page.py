"""Results as one HTML page that needs no other file."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from agents.evaluation.reports.curves import curve_opponents, draw_groups
from agents.evaluation.reports.tables import notes, provenance, tables
from agents.storage.report_folder import PAGE, RESULTS
from gnak_env.render.names import short_names

_LONGEST_LABEL = 20
_LONG_WORD = 24  # letters, which about fill a line on a phone


def report_files(results: Mapping[str, Any], paper: Mapping[str, bytes]) -> dict[str, bytes]:
    """The page, the results as JSON, and the files of a paper, by name."""
    template = files("agents.evaluation").joinpath("report.html.jinja").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["breakable"] = _breakable
    names = (cell for table in tables(results) for row in table.rows for cell in row[: table.name_columns])
    labels = {name: label for name, label in short_names(names, _LONGEST_LABEL).items() if label != name}
    labelled = _renamed(results, labels)
    page = environment.from_string(template).render(
        results=labelled,
        tables=tables(labelled),
        provenance=[*(f"{label} is {name}" for name, label in labels.items()), *provenance(results)],
        chart=_chart(labelled),
        curves=_curves(labelled.get("groups", ())),
        notes=notes(results),
        hashes=" ".join(f"{name}:{hashlib.sha256(data).hexdigest()}" for name, data in paper.items()),
    )
    return {PAGE: page.encode(errors="replace"), RESULTS: (json.dumps(results, indent=2) + "\n").encode(), **paper}


def _renamed(data: Any, labels: Mapping[str, str]) -> Any:
    if isinstance(data, Mapping):
        return {labels.get(key, key): _renamed(value, labels) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_renamed(each, labels) for each in data]
    return labels.get(data, data) if isinstance(data, str) else data


def _breakable(text: str) -> Markup:
    """A line may break between the parts of a long path."""
    words = (re.split(r"(?<=[/\\@+:])", word) if len(word) > _LONG_WORD else [word] for word in text.split(" "))
    return Markup(" ").join(map(Markup("<wbr>").join, words))


def _curves(groups: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """A picture for each opponent, in base 64."""
    return {
        opponent: base64.b64encode(draw_groups(groups, [opponent], ["svg"])[0]).decode()
        for opponent in curve_opponents(groups)
    }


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
        pairs = [(f"{each['first']} against {each['second']}", each) for each in results["matches"]]
        points = [(name, f"{each['win_rate']:.1%}", each["win_rate"], *each["interval"]) for name, each in pairs]
        title, left, right, mark = "Win rate, with a line at 50%", -0.02, 1.02, 0.5

    def across(value: float) -> float:
        return round(100 * (value - left) / (right - left), 2)

    rows = [(name, label, *map(across, values)) for name, label, *values in points]
    return {"title": title, "mark": across(mark), "rows": rows}
