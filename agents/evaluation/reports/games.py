"""Finished games as lines: of CSV, of a record, and of its replies. `number` is the first one's in the file."""

import csv
import io
import json
from collections.abc import Iterator
from dataclasses import asdict

from agents.evaluation.chunks import DECISIONS, EVENTS, PLACE_AT, Games, scores_of
from agents.evaluation.match import Match
from agents.evaluation.teams import Team
from agents.storage.code_hash import code_sha256
from gnak_env import ENV_VERSION, SEATS, Rules
from gnak_env.records.record import record_line
from gnak_env.rules import FIRST_OPTIONS

CSV_VERSION = 1
_LATER_OPTIONS = [option for option in asdict(Rules()) if option not in FIRST_OPTIONS]  # last, so that no column moves
_COLUMNS = [
    *("first", "second", "deal", "game_seed", "first_plays", "winner", "score", "length"),
    *(f"{side}_{event}" for side in ("first", "second") for event in EVENTS),
    *("seed", *FIRST_OPTIONS, "environment_version", "first_sha256", "second_sha256", "version"),
    *_LATER_OPTIONS,
    "code_sha256",
]


def csv_lines(match: Match, games: Games, number: int) -> Iterator[str]:
    protocol, starts, teams = match.protocol, match.result.starts, match.result.teams
    writer, names = csv.writer(text := io.StringIO()), [as_text(team.name) for team in teams]
    if number == 1:
        writer.writerow([*_COLUMNS, *["start", "starts_sha256"] * bool(starts), "game"])
    board, later = ([getattr(protocol.rules, option) for option in each] for each in (FIRST_OPTIONS, _LATER_OPTIONS))
    source = [protocol.seed, *board, ENV_VERSION, *map(_hashes, teams), CSV_VERSION, *later, code_sha256()]
    by_team = games["events"].reshape(len(games), 2, 2, -1).sum(axis=2).reshape(len(games), -1).tolist()
    lengths, scores = games["events"][:, :, DECISIONS].sum(axis=1), scores_of(games)
    for at, (game, seed, winner) in enumerate(games[["number", "seed", "winner"]].tolist()):
        deal = [game if protocol.distinct_deals else game // 2, seed, SEATS[game % 2]]
        outcome = [SEATS[winner] if winner >= 0 else "", f"{scores[at]:g}", lengths[at]]
        start = [starts.index_for(seed), starts.sha256] if starts else []
        writer.writerow([*names, *deal, *outcome, *by_team[at], *source, *start, number + at])
    yield text.getvalue()


def record_lines(match: Match, games: Games, number: int) -> Iterator[str]:
    players, starts = _players(match), match.result.starts
    for game, seed, winner, actions in games[["number", "seed", "winner", "actions"]].tolist():
        start, result = starts.position_for(seed) if starts else seed, SEATS[winner] if winner >= 0 else "cut off"
        yield record_line(match.protocol.rules, start, players[game % 2], result, bytes.fromhex(actions)) + "\n"


def reply_lines(match: Match, games: Games, number: int) -> Iterator[str]:
    players = _players(match)
    for at, (game, transcript) in enumerate(games[["number", "transcript"]].tolist(), number):
        for said in json.loads(transcript) if transcript else ():
            yield json.dumps({"game": at, "player": players[game % 2][said["seat"]], **said}) + "\n"


def _players(match: Match) -> list[dict[str, str]]:
    """By seat, in an even game and in an odd one."""
    names = [name.strip() for team in match.result.teams for name in team.member_names]
    return [{seat: names[place] for seat, place in zip(SEATS, places, strict=True)} for places in PLACE_AT]


def as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) or name.startswith(("\t", "\r")) else name


def _hashes(team: Team) -> str:
    hashes = (each for member in team.members for each in (member.sha256, member.argument_sha256))
    return " ".join(dict.fromkeys(filter(None, hashes)))
