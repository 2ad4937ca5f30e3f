"""The games of a record file, seen at any move from any seat."""

import functools
import math
import secrets
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

import numpy as np

from agents.evaluation.mistakes import Judgement, judge_game
from agents.policies.base import Policy
from agents.web.history import History
from agents.web.pictures import choices, picture
from agents.web.record_file import GAMES_IN_A_PAGE, RecordFile
from agents.web.refusal import Refusal
from gnak_env import SEATS, Game, PolicyError, Record
from gnak_env.checks import check_integer, check_name
from gnak_env.play.players import at_seat, fair_view, has_memory
from gnak_env.records.files import LAST_GAME
from gnak_env.render.scene import partner_of, printable, whose_cards_show

MISTAKE = 0.02  # of the chance of winning


class Review:
    """A `seat` of None sees every card. A call that names no `game` is about the one that the command named.

    A page sends the `source` that it was given, so that a tab left from an earlier command is refused.
    """

    def __init__(
        self, file: RecordFile, raters: Sequence[Policy], judge: Policy, first_view: str | None, first_move: int
    ) -> None:
        self._file, self._raters, self._judge, self._judge_name = file, raters, judge, printable(judge.name)
        self._start = {"first_view": first_view, "first_move": first_move, "source": secrets.token_hex(4)}
        self._played = functools.lru_cache(4)(self._play)
        self._judged = functools.lru_cache(4)(self._judge_game)

    def summary(self) -> dict[str, Any]:
        return self.open(self._file.first_game, None)

    def open(self, game: int, source: str | None) -> dict[str, Any]:
        record, _ = self._played(number := self._number(game, source))
        return {
            "title": printable(f"{self._file.path.name}, game {number}"),
            "game": number,
            **_facts(record),
            **self._start,
            "policies": [printable(rater.name) for rater in self._raters],
        }

    def games(self, first: int, source: str | None = None) -> dict[str, Any]:
        """A page of the file's games."""
        first = self._number(first, source)
        page = self._file.page(first) if self._file.count else []
        games = [{"game": number, **_facts(record)} for number, record in enumerate(page, first)]
        return {"count": self._file.count, "page": GAMES_IN_A_PAGE, "games": games}

    def frame(self, move: int, seat: str | None, game: int | None = None, source: str | None = None) -> dict[str, Any]:
        """The table after this many moves. A seat is not told the moves to come, which would show the other hands."""
        history, move, viewer = self._check(move, seat, game, source)
        log = history.log(viewer, None if viewer is None else move)
        return {"move": move, "picture": picture(history.scene(viewer, move)), "log": log}

    def ratings(
        self, move: int, seat: str | None, policy: int, game: int | None = None, source: str | None = None
    ) -> dict[str, Any]:
        """A policy's score for each legal move, best first. The policy sees only what the seat to move could."""
        history, move, viewer = self._check(move, seat, game, source)
        rater = self._raters[check_integer("policy", policy, 0, len(self._raters) - 1)]
        now, played = history.game_after(move), self._played(self._number(game, source))[0].actions[move : move + 1]
        if now.to_move is None:
            return {"note": "The game is over.", "choices": []}
        if whose_cards_show(now, viewer) not in (None, now.to_move):
            return {"note": f"{now.to_move} is to move, with cards that {viewer} cannot see.", "choices": []}
        try:
            scores = _rate(at_seat(rater, SEATS.index(now.to_move)), now, move)
            rated = [choice | {"score": float(scores[choice["action"]])} for choice in choices(now, viewer)]
        except (Exception, SystemExit) as error:
            raise PolicyError(rater.name, f"raised {type(error).__name__}: {error}", np.zeros(1), 0) from error
        rated.sort(key=lambda choice: -choice["score"])
        for choice in rated:
            choice["played"] = choice["action"] in played
            choice["score"] = choice["score"] if math.isfinite(choice["score"]) else None  # JSON has no infinity
        return {"note": f"{now.to_move} is to play move {move + 1}.", "choices": rated}

    def graph(self, seat: str | None, game: int | None = None, source: str | None = None) -> dict[str, Any]:
        """The chance of winning after each move that the viewer may judge. It holds numbers, and names no card."""
        history, _, viewer = self._check(0, seat, game, source)
        judged, team = self._judged(self._number(game, source)), viewer or SEATS[0]
        if isinstance(judged, str):
            return {"note": f"There is no graph: {judged}.", "points": []}
        chances = judged.best_chances - judged.losses
        chances = np.where(judged.seats % 2 == SEATS.index(team) % 2, chances, 1 - chances)
        points = [
            {
                "move": index + 1,
                "seat": SEATS[mover],
                "chance": float(chances[index]),
                "loss": float(loss) * bool(loss >= MISTAKE),
            }
            for index, (mover, loss) in enumerate(zip(judged.seats, judged.losses, strict=True))
            if whose_cards_show(history.game, viewer) in (None, SEATS[mover])
        ]
        note = f"The chance of {team} and {partner_of(team)}, as {self._judge_name} sees it"
        return {"note": note, "judge": self._judge_name, "points": points}

    def mistake(
        self, move: int, seat: str | None, game: int | None = None, source: str | None = None
    ) -> dict[str, Any]:
        """What the move with this number gave up, if it was a mistake and the viewer may know."""
        history, move, viewer = self._check(move, seat, game, source)
        judged = self._judged(number := self._number(game, source))
        if isinstance(judged, str) or not move or judged.losses[move - 1] < MISTAKE:
            return {}
        before = history.game_after(move - 1)
        if whose_cards_show(before, viewer) not in (None, before.to_move):
            return {}
        played, best = self._played(number)[0].actions[move - 1], judged.best_actions[move - 1]
        words = {"played": before.describe(played), "best": before.describe(best)}
        return {"seat": before.to_move, **words, "loss": float(judged.losses[move - 1]), "judge": self._judge_name}

    def _play(self, game: int) -> tuple[Record, History]:
        record = self._file.record(game)
        return record, History(record, len(record.actions))

    def _judge_game(self, game: int) -> Judgement | str:
        try:
            return judge_game(self._judge, self._played(game)[0])
        except ValueError as error:
            return printable(error)

    def _number(self, game: int | None, source: str | None) -> int:
        if source not in (None, self._start["source"]):
            raise Refusal(HTTPStatus.CONFLICT, "this page is from an earlier gnak replay")
        return self._file.first_game if game is None else check_integer("game", game, 1, LAST_GAME)

    def _check(
        self, move: int, seat: str | None, game: int | None, source: str | None
    ) -> tuple[History, int, str | None]:
        _, history = self._played(self._number(game, source))
        viewer = None if seat is None else check_name("seat", seat, SEATS)
        return history, check_integer("move", move, 0, history.count), viewer


def _facts(record: Record | str) -> dict[str, Any]:
    if isinstance(record, str):
        return {"result": printable(record), "moves": 0, "seats": []}
    return {
        "result": f"{record.result} and {partner_of(record.result)} win" if record.result in SEATS else record.result,
        "moves": len(record.actions),
        "seats": [{"seat": seat, "player": printable(record.players.get(seat, ""))} for seat in SEATS],
    }


def _rate(rater: Policy, game: Game, seed: int) -> dict[int, float]:
    if not has_memory(rater):
        return rater.rate(fair_view(game, seed))
    return Policy.rate(rater, game)  # by its choice, for which it rebuilds its memory from the seat's own earlier views
