"""Rates each decision of a recorded game by the chance of winning that it gave up, on what the mover could know."""

import hashlib
import heapq
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from agents.evaluation.stats.intervals import ratio_margin
from agents.policies.afterstate import rates_by_chance
from agents.policies.base import Policy, ScoringPolicy
from agents.policies.custom import unwrapped
from gnak_env import SEATS, Record
from gnak_env.engine import Array, layout
from gnak_env.engine.state import DEALING, EXCHANGING
from gnak_env.play.players import check_plays_under

DEFAULT_JUDGE = "champion-3"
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
    return rates_by_chance(unwrapped(policy))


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
        self.decisions = 0
        self.losses = np.zeros(len(KINDS))
        self.seats: dict[bytes, set[int]] = defaultdict(set)  # that were counted, in each game
        self.deals: dict[bytes, Array] = defaultdict(lambda: np.zeros(2))  # the loss and the seats, in each deal
        self.worst: list[tuple[float, int, int, int, Record]] = []  # a heap: loss, game, move, best action


def analyse(policy: Policy, records: Iterable[Record], worst: int) -> list[dict[str, Any]]:
    """Each player's figures, the one that loses least first. They are scaled to a team of two seats.

    A player's seat in a game counts once, however often the game comes again, as each does in self-play.
    """
    players: dict[str, _Player] = defaultdict(_Player)
    for number, record in enumerate(records, 1):
        deal = _digest(record.seed, record.position)
        game, judged = _digest(deal, record.rules, record.actions), None
        names = [record.players.get(seat) or seat for seat in SEATS]
        for name in dict.fromkeys(names):
            player = players[name]
            seats = [seat for seat, held in enumerate(names) if held == name and seat not in player.seats[game]]
            if not seats:
                continue
            judged = judged or judge_game(policy, record)
            moves = np.flatnonzero(np.isin(judged.seats, seats))
            player.seats[game].update(seats)
            player.decisions += len(moves)
            player.losses += np.bincount(judged.kinds[moves], judged.losses[moves], len(KINDS))
            player.deals[deal] += (judged.losses[moves].sum(), len(seats))
            for move in moves[np.argsort(-judged.losses[moves], kind="stable")[:worst]].tolist():
                heapq.heappush(
                    player.worst, (float(judged.losses[move]), -number, -move, int(judged.best_actions[move]), record)
                )
                if len(player.worst) > worst:
                    heapq.heappop(player.worst)
    return sorted((_figures(name, player) for name, player in players.items()), key=lambda each: each["loss_per_game"])


def _digest(*facts: object) -> bytes:
    return hashlib.sha256(repr(facts).encode()).digest()


def _figures(name: str, player: _Player) -> dict[str, Any]:
    """Games on the same cards are alike, so the deal is the unit of the interval."""
    losses, seats = np.array([*player.deals.values()]).T
    by_kind = 2 * player.losses / seats.sum()
    loss, margin = float(by_kind.sum()), ratio_margin(2 * losses, seats) if len(seats) > 1 else None
    worst = []
    for lost, number, move, best, record in sorted(player.worst, reverse=True):
        if lost > _ROUNDING:
            game = record.game_after(-move)
            words = {"played": game.describe(record.actions[-move]), "best": game.describe(best)}
            worst.append({"game": -number, "move": 1 - move, "seat": game.to_move, **words, "loss": lost})
    return {
        "name": name,
        "games": len(player.seats),
        "deals": len(player.deals),
        "decisions": player.decisions,
        "loss_per_game": loss,
        "interval": None if margin is None else [max(loss - margin, 0.0), loss + margin],
        "loss_by_kind": dict(zip(KINDS, by_kind.tolist(), strict=True)),
        "worst": worst,
    }
