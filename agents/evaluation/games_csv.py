"""One line of CSV for each game, written as the games end."""

import csv
from dataclasses import asdict
from typing import IO

from agents.evaluation.blocks import BlockResult
from agents.evaluation.tally import DECISIONS, EVENTS
from agents.evaluation.teams import Team
from gnak_env import ENV_VERSION, SEATS, Rules

CSV_VERSION = 1
_COLUMNS = [
    *("first", "second", "deal", "game_seed", "first_plays", "winner", "score", "length"),
    *(f"{side}_{event}" for side in ("first", "second") for event in EVENTS),
    *("seed", *asdict(Rules()), "environment_version", "first_sha256", "second_sha256", "version"),
]


class GamesCsv:
    def __init__(self, file: IO[str]) -> None:
        self._writer = csv.writer(file)
        self._writer.writerow(_COLUMNS)

    def write(self, first: Team, second: Team, played: BlockResult) -> None:
        block, names = played.block, [_as_text(first.name), _as_text(second.name)]
        source = [block.seed, *asdict(block.rules).values(), ENV_VERSION, _hashes(first), _hashes(second), CSV_VERSION]
        by_team = played.events.reshape(len(played.seeds), 2, 2, -1).sum(axis=2).reshape(len(played.seeds), -1)
        lengths, scores = played.events[:, :, DECISIONS].sum(axis=1), played.scores
        for game, winner in enumerate(played.winners.tolist()):
            deal = [
                2 * block.deals.start + game if block.distinct_deals else block.deals[game // 2],
                played.seeds[game],
                SEATS[game % 2],
            ]
            outcome = [SEATS[winner] if winner >= 0 else "", f"{scores[game]:g}", lengths[game]]
            self._writer.writerow([*names, *deal, *outcome, *by_team[game].tolist(), *source])


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) or name.startswith(("\t", "\r")) else name


def _hashes(team: Team) -> str:
    hashes = (each for member in team.members for each in (member.sha256, member.argument_sha256))
    return " ".join(dict.fromkeys(filter(None, hashes)))
