"""Results in the terminal."""

from collections.abc import Mapping
from typing import Any

from tabulate import tabulate

from agents.evaluation.tables import provenance, tables, what_is_missing


def format_results(results: Mapping[str, Any]) -> str:
    parts = [missing] if (missing := what_is_missing(results)) else []
    for table in tables(results):
        rows = [[_printable(cell.text) for cell in row] for row in table.rows]
        alignment = ["left" if column < table.name_columns else "right" for column in range(len(table.header))]
        grid = tabulate(rows, [_printable(name) for name in table.header], colalign=alignment, disable_numparse=True)
        parts.append(f"{_printable(table.title)}\n{grid}")
    return "\n\n".join([*parts, "\n".join(map(_printable, provenance(results)))])


def _printable(text: str) -> str:
    """A name cannot move the cursor or change colours."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
