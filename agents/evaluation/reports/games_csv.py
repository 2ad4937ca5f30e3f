"""One line of CSV for each game, written as the games end."""

import csv
import itertools
from dataclasses import asdict
from typing import IO

from agents.evaluation.chunks import ChunkResult
from agents.evaluation.tally import DECISIONS, EVENTS
from agents.evaluation.teams import Team
from agents.storage.code_hash import code_sha256
from gnak_env import ENV_VERSION, SEATS, Rules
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


class GamesCsv:
    def __init__(self, file: IO[str]) -> None:
        self._writer, self._numbers = csv.writer(file), itertools.count(1)  # as `gnak replay --game` counts
        self._has_header = False

    def write(self, first: Team, second: Team, played: ChunkResult) -> None:
        chunk, names = played.chunk, [as_text(first.name), as_text(second.name)]
        if not self._has_header:
            self._writer.writerow([*_COLUMNS, *["start", "starts_sha256"] * bool(chunk.starts), "game"])
            self._has_header = True
        board, later = ([getattr(chunk.rules, option) for option in each] for each in (FIRST_OPTIONS, _LATER_OPTIONS))
        source = [chunk.seed, *board, ENV_VERSION, _hashes(first), _hashes(second), CSV_VERSION, *later, code_sha256()]
        by_team = played.events.reshape(len(played.seeds), 2, 2, -1).sum(axis=2).reshape(len(played.seeds), -1)
        lengths, scores = played.events[:, :, DECISIONS].sum(axis=1), played.scores
        for game, winner in enumerate(played.winners.tolist()):
            deal = [
                2 * chunk.deals.start + game if chunk.distinct_deals else chunk.deals[game // 2],
                played.seeds[game],
                SEATS[game % 2],
            ]
            outcome = [SEATS[winner] if winner >= 0 else "", f"{scores[game]:g}", lengths[game]]
            start = [chunk.starts.index_for(played.seeds[game]), chunk.starts.sha256] if chunk.starts else []
            counts = by_team[game].tolist()
            self._writer.writerow([*names, *deal, *outcome, *counts, *source, *start, next(self._numbers)])


def as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) or name.startswith(("\t", "\r")) else name


def _hashes(team: Team) -> str:
    hashes = (each for member in team.members for each in (member.sha256, member.argument_sha256))
    return " ".join(dict.fromkeys(filter(None, hashes)))
