"""Results in the terminal."""

from collections.abc import Mapping
from typing import Any

from tabulate import tabulate

from agents.evaluation.reports.tables import Table, notes, provenance, tables


def format_results(results: Mapping[str, Any]) -> str:
    before, after = ("\n".join(map(printable, lines)) for lines in (notes(results), provenance(results)))
    return "\n\n".join(filter(None, [before, *map(format_table, tables(results)), after]))


def format_table(table: Table) -> str:
    rows = [[printable(cell.text) for cell in row] for row in table.rows]
    grid = tabulate(rows, [printable(name) for name in table.header], colalign=table.alignment, disable_numparse=True)
    return f"{printable(table.title)}\n{grid}"


def printable(text: str) -> str:
    """A name cannot move the cursor or change colours."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
