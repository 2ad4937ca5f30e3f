"""Lays results out as tables of text, for the terminal and the report alike."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from agents.evaluation.chunks import REPLIES

BEHAVIOUR_COLUMNS = {
    "game_length": "game length",
    "pawns_eaten": "pawns eaten",
    "pawns_lost": "pawns lost",
    "own_pawns_eaten": "own pawns eaten",
    "forced_discards": "forced discards",
    "extra_laps": "extra laps",
}


class Rate(str):
    """A cell that shows a win rate, which a report colours."""

    win_rate: float

    def __new__(cls, win_rate: float) -> "Rate":
        cell = super().__new__(cls, f"{win_rate:.1%}")
        cell.win_rate = win_rate
        return cell


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    name_columns: int = 1

    @property
    def alignment(self) -> list[str]:
        return ["left" if column < self.name_columns else "right" for column in range(len(self.header))]


def tables(results: Mapping[str, Any]) -> list[Table]:
    by_key = {
        "ratings": [_ratings, _win_matrix],
        "tracks": [_tracks, _strangers],
        "groups": [group_table, difference_table, _run_table],
        "cross_play": [cross_play_table, gap_table],
        "attacks": [_attacks],
        "points": [_points],
    }
    first = [table for key, each in by_key.items() if results.get(key) for table in each]
    return [table for make in (*first, _matches, _behaviour, _replies) if (table := make(results)).rows]


def notes(results: Mapping[str, Any]) -> list[str]:
    """What a reader must know before the tables."""
    lines = [what_is_missing(results)]
    lines += [f"{group['name']} has {group['warning']}." for group in results.get("groups", ()) if group["warning"]]
    lines += [
        f"{policy['name']} is an unfinished run: it has spent {int(100 * spent['budget_spent'])}% of its budget."
        for policy in results["policies"]
        if (spent := policy.get("unfinished"))
    ]
    lines += [f"{name} is a partner, so it is left out of its group." for name in results.get("left_out", ())]
    lines.append(missing_curves(results))
    if "starts" in results:
        lines.append(f"The games began from {_starts(results)}, and not from the opening.")
    if results.get("standard") is False:
        lines.append("This is not the standard score, which has another number of games.")
    if verdict := results.get("verdict"):
        outcome = "Neither is shown stronger" if verdict == "undecided" else f"{results[verdict]} is stronger"
        lines.append(f"Verdict: {verdict}. {outcome}, after {results['games']:,} games.")
    if bound := results.get("bound"):
        lines.append(
            f"Bound: the attack {bound['attack']} wins {bound['win_rate']:.1%} against {results['second']} on fresh "
            f"deals (95% interval {_interval(bound)}, {bound['games']:,} games)."
        )
    return list(filter(None, lines))


def missing_curves(results: Mapping[str, Any]) -> str:
    names = ", ".join(group["name"] for group in results.get("groups", ()) if group.get("curve") == [])
    return names and f"No learning curve for {names}: a group needs run folders, or a pattern with {{steps}}."


def provenance(results: Mapping[str, Any]) -> list[str]:
    """What it takes to get the same results again."""
    rules = ", ".join(f"{option}={str(value).lower()}" for option, value in results["rules"].items())
    deals = ", distinct deals" if results.get("distinct_deals") else ""
    games = f"Seed {results['seed']}{deals}, environment version {results['environment_version']}, {rules}"
    hashes = [line for policy in results["policies"] for line in hash_lines(policy["name"], policy)]
    starts = [f"Starts: {_starts(results)}, sha256 {results['starts']['sha256']}"] if "starts" in results else []
    return [games, *starts, release_line(results), *hashes]


def _starts(results: Mapping[str, Any]) -> str:
    count, file = results["starts"]["positions"], results["starts"]["file"]
    return f"{count:,} position{'s' * (count > 1)}" + f" in {file}" * bool(file)


def release_line(results: Mapping[str, Any]) -> str:
    code = f", code sha256 {results['code_sha256']}" if "code_sha256" in results else ""  # older results have none
    return f"Release {results['release']}{code}"


def hash_lines(name: str, hashes: Mapping[str, Any]) -> list[str]:
    return [
        f"{name}: {key.replace('_', ' ')} {hashes[key]}" for key in ("sha256", "argument_sha256") if hashes.get(key)
    ]


def what_is_missing(results: Mapping[str, Any]) -> str:
    """A warning for incomplete results, and otherwise no text."""
    if not results.get("incomplete"):
        return ""
    games, waiting = sum(match["games"] for match in results["matches"]), results.get("uncounted", 0)
    more = f" It has {waiting:,} more, which will count once the deals before them are finished." * bool(waiting)
    return f"Incomplete: it was stopped, and its matches count {games:,} games.{more}"


def _points(results: Mapping[str, Any]) -> Table:
    rows = [
        [each["group"], each["run"], each["opponent"], f"{each['steps']:,}", Rate(each["win_rate"])]
        for each in results["points"]
    ]
    return Table("Checkpoints so far", ["group", "run", "against", "steps", "win rate"], rows, 3)


def _replies(results: Mapping[str, Any]) -> Table:
    speakers = [policy for policy in results["policies"] if "replies" in policy]
    rows = [[policy["name"], *(f"{policy[key]:,}" for key in REPLIES)] for policy in speakers]
    return Table("Replies", ["policy", *(key.replace("_", " ") for key in REPLIES)], rows)


def _matches(results: Mapping[str, Any]) -> Table:
    rows = [[each["first"], each["second"], *_outcome(each), f"{each['cut_off']:,}"] for each in results["matches"]]
    return Table("Matches", ["policy", "against", "win rate", "95% interval", "games", "cut off"], rows, 2)


def _attacks(results: Mapping[str, Any]) -> Table:
    rows = [[each["attack"], each["team"], *_outcome(each)] for each in results["attacks"]]
    return Table(f"Attacks on {results['second']}", ["attack", "team", "win rate", "95% interval", "games"], rows, 2)


def _ratings(results: Mapping[str, Any]) -> Table:
    rows = [
        [rating["name"], f"{rating['elo']:+.0f}", "{:+.0f} to {:+.0f}".format(*rating["interval"])]
        for rating in results["ratings"]
    ]
    return Table(f"Ratings, with {results['anchor']} at 0", ["policy", "Elo", "95% interval"], rows)


def _win_matrix(results: Mapping[str, Any]) -> Table:
    cells = {}
    for match in results["matches"]:
        cells[match["first"], match["second"]] = Rate(match["win_rate"])
        cells[match["second"], match["first"]] = Rate(1 - match["win_rate"])
    names = [rating["name"] for rating in results["ratings"]]
    rows = [[row, *(cells.get((row, column), "-") for column in names)] for row in names]
    return Table("Win rate of the row against the column", ["", *names], rows)


def cross_play_table(results: Mapping[str, Any]) -> Table:
    names, matrix = results["cross_play"]["policies"], results["cross_play"]["matrix"]
    rows = [[name, *map(Rate, row)] for name, row in zip(names, matrix, strict=True)]
    return Table(f"Win rate of the row beside the column, against {results['teams'][-1]['name']}", ["", *names], rows)


def gap_table(results: Mapping[str, Any]) -> Table:
    found = results["cross_play"]
    interval = _signed_interval(found) if found["interval"] else "needs 3 policies"
    rows = [] if found["gap"] is None else [[str(len(found["policies"])), f"{found['gap']:+.1%}", interval]]
    return Table("Beside itself, less beside a stranger", ["policies", "cross-play gap", "95% interval"], rows, 0)


def _tracks(results: Mapping[str, Any]) -> Table:
    rows = [[name, Rate(track["score"]), _interval(track)] for name, track in results["tracks"].items()]
    return Table(f"Suite {results['suite']}: {results['teams'][0]['name']}", ["track", "score", "95% interval"], rows)


def _strangers(results: Mapping[str, Any]) -> Table:
    matches = results["tracks"]["stranger"]["matches"]
    rows = [[each["partner"], Rate(each["win_rate"]), _interval(each), Rate(each["best_response"])] for each in matches]
    header = ["partner", "win rate", "95% interval", "its best response"]
    return Table(f"Beside strangers, against {matches[0]['second']}", header, rows)


def by_track(results: Mapping[str, Any]) -> list[tuple[str, list[Any], list[Any]]]:
    """A comparison's groups and pairs, for each track of its suite. Without a suite there is one, with no name."""
    groups, pairs = results["groups"], results["pairs"]
    return [
        (track, [group["tracks"][track] for group in groups], [pair["tracks"][track] for pair in pairs])
        for track in groups[0].get("tracks", ())
    ] or [("", groups, pairs)]


def group_table(results: Mapping[str, Any]) -> Table:
    rows = [
        (track, [each["name"], str(len(each["runs"])), Rate(each["mean"]), _interval(each)])
        for track, groups, _ in by_track(results)
        for each in groups
    ]
    where = f"on suite {results['suite']}" if "suite" in results else f"against {', '.join(results['opponents'])}"
    title = f"Mean win rate {where}, over seeds and deals"
    return _comparison_table(results, title, ["group", "runs", "mean", "95% interval"], rows, 1)


def difference_table(results: Mapping[str, Any]) -> Table:
    def cells(pair: Mapping[str, Any]) -> list[str]:
        difference, chance = f"{pair['difference']:+.1%}", f"{pair['probability_of_improvement']:.0%}"
        return [pair["first"], pair["second"], difference, _signed_interval(pair), chance]

    rows = [(track, cells(pair)) for track, _, pairs in by_track(results) for pair in pairs]
    header = ["group", "less", "difference", "95% interval", "chance of improvement"]
    return _comparison_table(results, "Differences", header, rows, 2)


def _run_table(results: Mapping[str, Any]) -> Table:
    rows = [
        (track, [group["name"], run["name"], Rate(run["win_rate"])])
        for track, groups, _ in by_track(results)
        for group in groups
        for run in group["runs"]
    ]
    return _comparison_table(results, "The runs of each group", ["group", "run", "win rate"], rows, 2)


def _comparison_table(
    results: Mapping[str, Any], title: str, header: list[str], rows: list[tuple[str, list[str]]], names: int
) -> Table:
    """The partners, or in a suite the track, follow the names."""
    partners = " or ".join(results.get("partners", ()))
    if not (partners or "suite" in results):
        return Table(title, header, [cells for _, cells in rows], names)
    wider = [[*cells[:names], partners or track, *cells[names:]] for track, cells in rows]
    return Table(title, [*header[:names], "partner" if partners else "track", *header[names:]], wider, names + 1)


def _outcome(match: Mapping[str, Any]) -> list[str]:
    return [Rate(match["win_rate"]), _interval(match), f"{match['games']:,}"]


def _interval(figures: Mapping[str, Any]) -> str:
    return "{:.1%} to {:.1%}".format(*figures["interval"])


def _signed_interval(figures: Mapping[str, Any]) -> str:
    return "{:+.1%} to {:+.1%}".format(*figures["interval"])


def _behaviour(results: Mapping[str, Any]) -> Table:
    def cells(policy: Mapping[str, Any]) -> list[str]:
        counts = (f"{policy[key]:.{0 if key == 'game_length' else 2}f}" for key in BEHAVIOUR_COLUMNS)
        return [policy["name"], *counts, f"{policy['seconds_per_decision'] * 1e6:,.1f} us"]

    rows = [*map(cells, results["policies"])]
    return Table("Per game, for a team of two", ["policy", *BEHAVIOUR_COLUMNS.values(), "per decision"], rows)
