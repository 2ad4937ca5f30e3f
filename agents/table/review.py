"""A recorded game, seen at any move from any seat."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from agents.policies.base import Policy
from agents.table.history import MOVES_KEPT, History
from agents.table.pictures import choices, picture
from gnak_env import SEATS, Game, PolicyError, Record
from gnak_env.checks import check_integer, check_name
from gnak_env.players import at_seat, fair_view, has_memory
from gnak_env.render.scene import partner_of, printable
from gnak_env.runner import ask_one


class Review:
    """A `seat` of None sees every card."""

    def __init__(self, record: Record, title: str, raters: Sequence[Policy], first_view: str | None = None) -> None:
        self._record, self._title, self._raters, self._first_view = record, title, raters, first_view

    def summary(self) -> dict[str, Any]:
        result = self._record.result
        return {
            "title": printable(self._title),
            "result": f"{result} and {partner_of(result)} win" if result in SEATS else result,
            "moves": len(self._record.actions),
            "first_view": self._first_view,
            "seats": [{"seat": seat, "player": printable(self._record.players.get(seat, ""))} for seat in SEATS],
            "policies": [printable(rater.name) for rater in self._raters],
        }

    def frame(self, move: int, seat: str | None) -> dict[str, Any]:
        """The table after this many moves, and the moves before and after."""
        move, viewer = self._check(move, seat)
        history = History(self._record, move)
        shown = picture(history.scene(viewer))
        for action in self._record.actions[move : move + MOVES_KEPT // 2]:
            history.step(action)
        return {"move": move, "picture": shown, "log": history.log(viewer)}

    def ratings(self, move: int, seat: str | None, policy: int) -> dict[str, Any]:
        """A policy's score for each legal move, best first. The policy sees only what the seat to move could."""
        move, viewer = self._check(move, seat)
        rater = self._raters[check_integer("policy", policy, 0, len(self._raters) - 1)]
        game = self._record.game_after(move)
        if game.to_move is None:
            return {"note": "The game is over.", "choices": []}
        if viewer not in (None, game.to_move):
            return {"note": f"{game.to_move} is to move, with cards that {viewer} cannot see.", "choices": []}
        try:
            scores = _rate(at_seat(rater, SEATS.index(game.to_move)), game, move)
            rated = [choice | {"score": float(scores[choice["action"]])} for choice in choices(game, viewer)]
        except (Exception, SystemExit) as error:
            raise PolicyError(rater.name, f"raised {type(error).__name__}: {error}", np.zeros(1), 0) from error
        rated.sort(key=lambda choice: -choice["score"])
        for choice in rated:
            choice["played"] = choice["action"] in self._record.actions[move : move + 1]
            choice["score"] = choice["score"] if math.isfinite(choice["score"]) else None  # JSON has no infinity
        return {"note": f"{game.to_move} is to move.", "choices": rated}

    def _check(self, move: int, seat: str | None) -> tuple[int, str | None]:
        viewer = None if seat is None else check_name("seat", seat, SEATS)
        return check_integer("move", move, 0, len(self._record.actions)), viewer


def _rate(rater: Policy, game: Game, seed: int) -> dict[int, float]:
    if not has_memory(rater):
        return rater.rate(fair_view(game, seed))
    chosen = ask_one(rater, game)  # which rebuilds its memory from the seat's own earlier views
    return {action: float(action == chosen) for action in game.legal_actions()}
