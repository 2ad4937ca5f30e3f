"""Rates each decision of a recorded game by the chance of winning that it gave up, on what the mover could know."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from agents.evaluation.statistics import Z
from agents.policies.afterstate import values_by_chance
from agents.policies.base import Policy, ScoringPolicy
from agents.policies.custom import unwrapped
from agents.policies.search import Search
from gnak_env import SEATS, Record
from gnak_env.engine import Array, layout
from gnak_env.engine.state import DEALING, EXCHANGING
from gnak_env.players import check_plays_under

KINDS = ("gift", "deal", "card")
_ROUNDING = 1e-5


class Judgement(NamedTuple):
    """An entry for each decision of a game. Chances are the mover's."""

    seats: Array
    kinds: Array  # as an index into KINDS
    best_actions: Array
    best_chances: Array
    losses: Array


def gives_chances(policy: Policy) -> bool:
    judge = unwrapped(policy)
    return isinstance(judge, Search) or values_by_chance(judge)


def judge_game(policy: Policy, record: Record) -> Judgement:
    """The judge gets each mover's observation and nothing else."""
    if not gives_chances(policy):
        raise ValueError(f"{policy.name} gives no chances of winning: use a TD run, an AfterstatePolicy or a search")
    check_plays_under(policy, record.rules)
    judge: ScoringPolicy = unwrapped(policy)
    observations, masks, actions, seats, _ = record.examples()
    try:
        ratings = judge.rate_batch(observations, np.arange(len(actions), dtype=np.uint64))
    except Exception as error:
        raise ValueError(f"the policy {policy.name} raised {type(error).__name__}: {error}") from error
    if not (np.abs(ratings[masks] - 0.5) <= 0.5).all():
        raise ValueError(f"{policy.name} gives no chances of winning: its values are not all from 0 to 1")
    phases, best = observations[:, layout.PHASE], ratings.max(axis=1)
    kinds = np.select(
        [phases == EXCHANGING, phases == DEALING], [KINDS.index("gift"), KINDS.index("deal")], KINDS.index("card")
    )
    return Judgement(seats, kinds, ratings.argmax(axis=1), best, best - ratings[np.arange(len(actions)), actions])


class _Player:
    def __init__(self) -> None:
        self.games = self.seat_games = self.decisions = 0
        self.losses, self.squares = np.zeros(len(KINDS)), 0.0
        self.worst: list[tuple[float, int, int, int, Record]] = []  # a heap: loss, game, move, best action


def analyse(policy: Policy, records: Iterable[Record], worst: int) -> list[dict[str, Any]]:
    """Each player's figures, the one that loses least first. They are scaled to a team of two seats."""
    players: dict[str, _Player] = defaultdict(_Player)
    for number, record in enumerate(records, 1):
        judged = judge_game(policy, record)
        names = np.array([record.players.get(seat) or seat for seat in SEATS], object)
        for name in dict.fromkeys(names):
            player, seats, moves = (
                players[name],
                int((names == name).sum()),
                np.flatnonzero((names == name)[judged.seats]),
            )
            player.games, player.seat_games = player.games + 1, player.seat_games + seats
            player.decisions += len(moves)
            player.losses += np.bincount(judged.kinds[moves], judged.losses[moves], len(KINDS))
            player.squares += (2 * judged.losses[moves].sum()) ** 2 / seats
            for move in moves[np.argsort(-judged.losses[moves], kind="stable")[:worst]].tolist():
                heapq.heappush(
                    player.worst, (float(judged.losses[move]), -number, -move, int(judged.best_actions[move]), record)
                )
                if len(player.worst) > worst:
                    heapq.heappop(player.worst)
    return sorted((_figures(name, player) for name, player in players.items()), key=lambda each: each["loss_per_game"])


def _figures(name: str, player: _Player) -> dict[str, Any]:
    by_kind = 2 * player.losses / player.seat_games
    loss = float(by_kind.sum())
    margin = Z * (max(player.squares / player.seat_games - loss**2, 0) / max(player.games - 1, 1)) ** 0.5
    worst = []
    for lost, number, move, best, record in sorted(player.worst, reverse=True):
        if lost > _ROUNDING:
            game = record.game_after(-move)
            words = {"played": game.describe(record.actions[-move]), "best": game.describe(best)}
            worst.append({"game": -number, "move": 1 - move, "seat": game.to_move, **words, "loss": lost})
    return {
        "name": name,
        "games": player.games,
        "decisions": player.decisions,
        "loss_per_game": loss,
        "interval": [max(loss - float(margin), 0.0), loss + float(margin)] if player.games > 1 else None,
        "loss_by_kind": dict(zip(KINDS, by_kind.tolist(), strict=True)),
        "worst": worst,
    }
