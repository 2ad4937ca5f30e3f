"""Rates each decision of a recorded game by the chance of winning that it gave up, on what the mover could know."""

import bisect
import hashlib
import heapq
import os
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from agents.evaluation.stats.intervals import ratio_margin
from agents.policies.afterstate import rates_by_chance
from agents.policies.base import Policy, ScoringPolicy
from agents.policies.custom import unwrapped
from gnak_env import SEATS, PolicyError, Record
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
        raise PolicyError(policy.name, f"raised {type(error).__name__}: {error}", np.zeros(1), 0) from error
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
        self.lines: dict[Hashable, list[bytes]] = defaultdict(list)  # the games' actions, sorted, by start and seat
        self.games: set[bytes] = set()  # the finished ones
        # For each deal, the losses of each kind, and what they are divided by.
        self.by_stakes: dict[bytes, Array] = defaultdict(lambda: np.zeros(len(KINDS) + 1))
        self.by_teams: dict[bytes, Array] = defaultdict(lambda: np.zeros(len(KINDS) + 1))
        self.worst: list[tuple[float, int, int, int, Record]] = []  # a heap: loss, game, move, best action


def analyse(policy: Policy, records: Iterable[Record], worst: int) -> list[dict[str, Any]]:
    """Each player's figures, the lowest error rate first. A decision counts once, however many records hold it."""
    players: dict[str, _Player] = defaultdict(_Player)
    for number, record in enumerate(records, 1):
        deal, actions, judged = _digest(record.seed, record.position), bytes(record.actions), None
        for seat, colour in enumerate(SEATS):
            player = players[record.players.get(colour) or colour]
            if (first_new := _add_line(player.lines[deal, record.rules, seat], actions)) == len(actions):
                continue
            judged = judged or judge_game(policy, record)
            moves = np.flatnonzero(judged.seats == seat)
            if record.result != "unfinished":
                player.games.add(_digest(deal, record.rules, actions))
                player.by_teams[deal] += (*_losses_by_kind(judged, moves), 1 / 2)  # a seat is half a team
            if not len(moves := moves[moves >= first_new]):
                continue
            chances = judged.best_chances[moves]
            player.decisions += len(moves)
            player.by_stakes[deal] += (*_losses_by_kind(judged, moves), np.sum(4 * chances * (1 - chances)))
            for move in moves[np.argsort(-judged.losses[moves], kind="stable")[:worst]].tolist():
                heapq.heappush(
                    player.worst, (float(judged.losses[move]), -number, -move, int(judged.best_actions[move]), record)
                )
                if len(player.worst) > worst:
                    heapq.heappop(player.worst)
    figures = (_figures(name, player) for name, player in players.items() if player.decisions)
    return sorted(figures, key=lambda each: (each["error_rate"] is None, each["error_rate"]))


def _digest(*facts: object) -> bytes:
    return hashlib.sha256(repr(facts).encode()).digest()


def _add_line(lines: list[bytes], line: bytes) -> int:
    """Returns how many of its first actions one of the others has too. In sorted order, a neighbour has the most."""
    place = bisect.bisect(lines, line)
    neighbours = lines[max(place - 1, 0) : place + 1]
    lines.insert(place, line)
    return max((len(os.path.commonprefix([line, other])) for other in neighbours), default=0)  # noqa: RUF071


def _losses_by_kind(judged: Judgement, moves: Array) -> Array:
    return np.bincount(judged.kinds[moves], judged.losses[moves], len(KINDS))


def _ratio(deals: dict[bytes, Array]) -> tuple[float | None, list[float] | None, dict[str, float] | None]:
    """With its interval and its parts. Games on the same cards are alike, so the deal is the unit of the interval."""
    sums = np.reshape([*deals.values()], (-1, len(KINDS) + 1))
    losses, sizes = sums[:, :-1], sums[:, -1]
    if not sizes.any():
        return None, None, None
    ratio = float((by_kind := losses.sum(axis=0) / sizes.sum()).sum())
    margin = ratio_margin(losses.sum(axis=1), sizes) if len(sizes) > 1 else None
    interval = None if margin is None else [max(ratio - margin, 0.0), ratio + margin]
    return ratio, interval, dict(zip(KINDS, by_kind.tolist(), strict=True))


def _figures(name: str, player: _Player) -> dict[str, Any]:
    worst = []
    for lost, number, move, best, record in sorted(player.worst, reverse=True):
        if lost > _ROUNDING:
            game = record.game_after(-move)
            words = {"played": game.describe(record.actions[-move]), "best": game.describe(best)}
            worst.append({"game": -number, "move": 1 - move, "seat": game.to_move, **words, "loss": lost})
    return {
        "name": name,
        "games": len(player.games),
        "deals": len(player.by_stakes),
        "decisions": player.decisions,
        **dict(zip(("error_rate", "error_rate_interval", "error_rate_by_kind"), _ratio(player.by_stakes), strict=True)),
        **dict(zip(("loss_per_game", "interval", "loss_by_kind"), _ratio(player.by_teams), strict=True)),
        "worst": worst,
    }
