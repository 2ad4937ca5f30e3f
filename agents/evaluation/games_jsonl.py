"""A record of each game, written as the games end."""

from typing import IO

from agents.evaluation.blocks import PLACE_AT, BlockResult
from agents.evaluation.teams import Team
from gnak_env import SEATS, Record


def write_games(file: IO[str], first: Team, second: Team, played: BlockResult) -> None:
    names = [member.name for member in (*first.members, *second.members)]
    for game, (seed, actions) in enumerate(zip(played.seeds, played.actions, strict=True)):
        players = {seat: names[place] for seat, place in zip(SEATS, PLACE_AT[game % 2], strict=True)}
        print(Record(seed, actions, played.block.rules, players).to_json(), file=file)
