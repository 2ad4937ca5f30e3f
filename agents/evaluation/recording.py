"""A record of each game, written as the games end."""

import warnings
from typing import IO

from agents.evaluation.chunks import PLACE_AT, ChunkResult
from agents.evaluation.teams import Team
from gnak_env import SEATS, Record


def write_games(file: IO[str], first: Team, second: Team, played: ChunkResult) -> None:
    names = [*first.member_names, *second.member_names]
    is_first_chunk = played.chunk.deals.start == 0
    if is_first_chunk and not played.chunk.distinct_deals and played.actions[::2] == played.actions[1::2]:
        warnings.warn(
            f"the record of {first.name} against {second.name} holds every game twice, since they play alike and each "
            "deal is played twice: add --distinct-deals",
            stacklevel=1,
        )
    for game, (seed, actions) in enumerate(zip(played.seeds, played.actions, strict=True)):
        players = {seat: names[place] for seat, place in zip(SEATS, PLACE_AT[game % 2], strict=True)}
        print(Record(seed, actions, played.chunk.rules, players, played.position_of(game)).to_json(), file=file)
