"""What policies make of a recorded game: ratings of the legal moves, the chance of winning, and the mistakes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from agents.evaluation.mistakes import Judgement
from agents.policies.base import Policy
from agents.policies.custom import unwrapped
from agents.web.history import History
from agents.web.pictures import choices
from gnak_env import SEATS, Game, Move, PolicyError
from gnak_env.play.draws import in_game
from gnak_env.play.players import fair_view, has_memory, seat_to_move
from gnak_env.render.scene import whose_cards_show

MISTAKE = 0.02  # of the chance of winning


def rated_choices(rater: Policy, game: Game, viewer: str | None, seed: int) -> list[dict[str, Any]]:
    """Best first. If the best is a share, it comes with the `rest` of its 7."""
    at_its_seat = in_game(rater, game, SEATS.index(seat_to_move(game)))

    def rate(now: Game) -> dict[int, float]:
        if has_memory(at_its_seat):  # by its choice, for which it rebuilds its memory from the seat's earlier views
            return Policy.rate(at_its_seat, now)
        return at_its_seat.rate(fair_view(now, seed))

    try:
        scores = rate(game)
        rated = [choice | {"score": float(scores[choice["action"]])} for choice in choices(game, viewer)]
        rated.sort(key=lambda choice: -choice["score"])
        if rated[0]["kind"] == "share":
            rated[0]["rest"] = _later_shares(_best_turn(game, int(rated[0]["action"]), rate))
    except (Exception, SystemExit) as error:
        raise PolicyError(rater.name, f"raised {type(error).__name__}: {error}", np.zeros(1), 0) from error
    # JSON has no infinity.
    return [choice | {"score": choice["score"] if math.isfinite(choice["score"]) else None} for choice in rated]


def chances(judged: Judgement, history: History, viewer: str | None) -> list[dict[str, Any]]:
    """The viewer's team's chance after each move that the viewer may judge, and the loss if that was a mistake."""
    movers = judged.best_chances - judged.losses
    ours = np.where(judged.seats % 2 == SEATS.index(viewer or SEATS[0]) % 2, movers, 1 - movers)
    return [
        {"move": move, "seat": SEATS[mover], "chance": float(chance), "loss": float(loss) * bool(loss >= MISTAKE)}
        for move, (mover, chance, loss) in enumerate(zip(judged.seats, ours, judged.losses, strict=True), 1)
        if whose_cards_show(history.game, viewer) in (None, SEATS[mover])
    ]


def played_and_best(judge: Policy, judged: Judgement, history: History, move: int, known: int) -> dict[str, str]:
    """The turn of the move with this number, as far as the first `known` moves tell it, and the judge's own."""

    def rate(now: Game) -> dict[int, float]:
        ratings = unwrapped(judge).rate_batch(now.observe(seat_to_move(now))[None], np.array([move], np.uint64))[0]
        return {action: ratings[action] for action in now.legal_actions()}

    first, turn = history.turn_of(move)
    best = _best_turn(history.game_after(move - 1), int(judged.best_actions[move - 1]), rate)
    played = _in_words(turn[: known + 1 - first]) + ", then ..." * (first + len(turn) - 1 > known)
    return {"played": played, "best": _in_words([*turn[: move - first], *best])}


def _best_turn(game: Game, action: int, rate: Callable[[Game], dict[int, float]]) -> list[Move]:
    game, moves = game.clone(), []
    while True:
        moves.append(game.preview(action))
        game.step(action)
        if game.phase != "split":
            return moves
        action = max(game.legal_actions(), key=rate(game).__getitem__)


def _in_words(turn: list[Move]) -> str:
    return ", ".join([str(turn[0]), *_later_shares(turn)])


def _later_shares(turn: list[Move]) -> list[str]:
    return [f"then {str(share).removeprefix('7: ')}" for share in turn[1:]]
