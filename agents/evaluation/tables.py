"""Lays results out as tables of text, for the terminal and the report alike."""

from collections.abc import Mapping
from typing import Any, NamedTuple

BEHAVIOUR_COLUMNS = {
    "game_length": "game length",
    "pawns_eaten": "pawns eaten",
    "pawns_lost": "pawns lost",
    "own_pawns_eaten": "own pawns eaten",
    "forced_discards": "forced discards",
    "extra_laps": "extra laps",
}


class Cell(NamedTuple):
    text: str
    win_rate: float | None = None  # for the report to colour


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[Cell]]
    name_columns: int = 1


def tables(results: Mapping[str, Any]) -> list[Table]:
    by_kind = {"tournament": [_ratings, _win_matrix] if "ratings" in results else [], "cross-play": [_cross_play]}
    return [table(results) for table in (*by_kind.get(results["kind"], []), _matches, _behaviour)]


def provenance(results: Mapping[str, Any]) -> list[str]:
    """What it takes to get the same results again."""
    rules = ", ".join(f"{option}={str(value).lower()}" for option, value in results["rules"].items())
    deals = ", distinct deals" if results.get("distinct_deals") else ""
    hashes = [
        f"{policy['name']}: {key.replace('_', ' ')} {policy[key]}"
        for policy in results["policies"]
        for key in ("sha256", "argument_sha256")
        if policy.get(key)
    ]
    return [f"Seed {results['seed']}{deals}, environment version {results['environment_version']}, {rules}", *hashes]


def what_is_missing(results: Mapping[str, Any]) -> str:
    """A warning for incomplete results, and otherwise no text."""
    played, missing = len(results["matches"]), len(results.get("missing", ()))
    return f"Incomplete: only {played} of {played + missing} matches were played." if missing else ""


def _matches(results: Mapping[str, Any]) -> Table:
    rows = [
        [
            Cell(match["first"]),
            Cell(match["second"]),
            _rate(match["win_rate"]),
            Cell("{:.1%} to {:.1%}".format(*match["interval"])),
            Cell(f"{match['games']:,}"),
            Cell(f"{match['cut_off']:,}"),
        ]
        for match in results["matches"]
    ]
    return Table("Matches", ["policy", "against", "win rate", "95% interval", "games", "cut off"], rows, 2)


def _ratings(results: Mapping[str, Any]) -> Table:
    rows = [
        [Cell(rating["name"]), Cell(f"{rating['elo']:+.0f}"), Cell("{:+.0f} to {:+.0f}".format(*rating["interval"]))]
        for rating in results["ratings"]
    ]
    return Table(f"Ratings, with {results['anchor']} at 0", ["policy", "Elo", "95% interval"], rows)


def _win_matrix(results: Mapping[str, Any]) -> Table:
    cells = {}
    for match in results["matches"]:
        cells[match["first"], match["second"]] = _rate(match["win_rate"])
        cells[match["second"], match["first"]] = _rate(1 - match["win_rate"])
    names = [rating["name"] for rating in results["ratings"]]
    rows = [[Cell(row), *(cells.get((row, column), Cell("-")) for column in names)] for row in names]
    return Table("Win rate of the row against the column", ["", *names], rows)


def _cross_play(results: Mapping[str, Any]) -> Table:
    cells = {}
    for team, match in zip(results["teams"], results["matches"], strict=False):
        first, second = team["members"]
        cells[first, second] = cells[second, first] = _rate(match["win_rate"])
    names = list(dict.fromkeys(first for first, _ in cells))
    rows = [[Cell(row), *(cells.get((row, column), Cell("-")) for column in names)] for row in names]
    return Table(f"Win rate of the row beside the column, against {results['teams'][-1]['name']}", ["", *names], rows)


def _behaviour(results: Mapping[str, Any]) -> Table:
    rows = [
        [
            Cell(policy["name"]),
            *(
                Cell(f"{policy[key]:.2f}" if key != "game_length" else f"{policy[key]:.0f}")
                for key in BEHAVIOUR_COLUMNS
            ),
            Cell(f"{policy['seconds_per_decision'] * 1e6:,.1f} us"),
        ]
        for policy in results["policies"]
    ]
    return Table("Per game, for a team of two", ["policy", *BEHAVIOUR_COLUMNS.values(), "per decision"], rows)


def _rate(win_rate: float) -> Cell:
    return Cell(f"{win_rate:.1%}", win_rate)
