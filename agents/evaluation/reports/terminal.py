"""Results in the terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from tabulate import tabulate

from agents.evaluation.reports.tables import Table, notes, provenance, tables


def format_results(results: Mapping[str, Any]) -> str:
    return paragraphs(notes(results), *tables(results), provenance(results))


def paragraphs(*parts: Table | Sequence[str]) -> str:
    """Each is a table or some lines. Those with no lines are left out."""
    texts = (_format_table(part) if isinstance(part, Table) else "\n".join(map(printable, part)) for part in parts)
    return "\n\n".join(filter(None, texts))


def _format_table(table: Table) -> str:
    header, *rows = ([*map(printable, row)] for row in (table.header, *table.rows))
    return f"{printable(table.title)}\n{tabulate(rows, header, colalign=table.alignment, disable_numparse=True)}"


def printable(text: str) -> str:
    """A name cannot move the cursor or change colours."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
