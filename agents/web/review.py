"""The games of a record file, seen at any move from any seat."""

import functools
import secrets
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from http import HTTPStatus
from typing import Any

from agents.evaluation.mistakes import DEFAULT_JUDGE, Judgement, gives_chances, judge_game
from agents.loading.names import load_policy
from agents.policies.base import Policy
from agents.web.guide import guide
from agents.web.history import History
from agents.web.pictures import picture
from agents.web.record_file import GAMES_IN_A_PAGE, FinishedGames, RecordFile
from agents.web.refusal import Refusal
from agents.web.thinking import Thinker
from agents.web.verdicts import chances, played_and_best, rated_choices
from gnak_env import SEATS, Record
from gnak_env.checks import check_integer, check_name
from gnak_env.records.files import LAST_GAME
from gnak_env.render.scene import partner_of, printable, whose_cards_show

_LEAST_LOSS = 0.0005  # which still shows as 0.1%
_LONGEST_TEXT = 1000


class Review:
    """A `seat` of None sees every card. A call that names no `game` is about the one that the command named.

    A seat is told nothing of the moves to come. Calls that ask a policy return a future, so that the board never waits.
    A page sends the `source` that it was given, so that a tab left from an earlier command is refused.
    """

    def __init__(
        self,
        file: RecordFile | FinishedGames,
        raters: Sequence[Policy],
        first_view: str | None = None,
        first_move: int = 0,
    ) -> None:
        self._file, self._raters, self._source = file, raters, secrets.token_hex(4)
        self._first_place = {"game": file.first_game, "move": first_move, "seat": first_view}
        self._played = functools.lru_cache(4)(self._play)
        self._judged = functools.lru_cache(4)(self._judge_game)
        self._thinker, self._in_use = Thinker(), defaultdict[int, threading.Lock](threading.Lock)

    @functools.cached_property
    def _judge(self) -> Policy:
        return next(filter(gives_chances, self._raters), None) or load_policy(DEFAULT_JUDGE)

    def summary(self) -> dict[str, Any]:
        return {
            "source": self._source,
            "file": self._file.identity,
            "place": self._first_place,
            "policies": [_whole_name(rater) for rater in self._raters],
            "has_table": isinstance(self._file, FinishedGames),
        }

    def open(self, game: int, source: str | None) -> dict[str, Any]:
        record, _ = self._played(number := self._number(game, source))
        title = printable(f"{self._file.name}, game {number}")
        return {"title": title, "game": number, **_facts(record), "guide": guide(record.rules)}

    def games(
        self, first: int, move: int = 0, seat: str | None = None, game: int | None = None, source: str | None = None
    ) -> dict[str, Any]:
        """A page of the file's games. A seat is not told how the game that it is watching will end."""
        first = self._number(first, source)
        page = self._file.page(first) if self._file.count else []
        games = [{"game": number, "result": _result(each), **_facts(each)} for number, each in enumerate(page, first)]
        if seat is not None:
            _, history, known, _ = self._check(move, seat, game, source)
            secret = self._number(game, source) if known < history.count else None
            games = [each | {"result": None} if each["game"] == secret else each for each in games]
        return {"count": self._file.count, "page": GAMES_IN_A_PAGE, "games": games}

    def frame(self, move: int, seat: str | None, game: int | None = None, source: str | None = None) -> dict[str, Any]:
        """The table after this many moves."""
        record, history, known, viewer = self._check(move, seat, game, source)
        return {
            "move": move,
            "seat": viewer,
            "picture": picture(history.scene(viewer, move)),
            "log": history.log(viewer, known),
            "result": _result(record) if known == history.count else None,
        }

    def ratings(
        self, move: int, seat: str | None, policy: int, game: int | None = None, source: str | None = None
    ) -> Future[Any] | dict[str, Any]:
        """A policy's score for each legal move, best first. The policy sees only what the seat to move could."""
        record, history, known, viewer = self._check(move, seat, game, source)
        rater = self._raters[check_integer("policy", policy, 0, len(self._raters) - 1)]
        now, played = history.game_after(move), record.actions[move:known][:1]
        if now.to_move is None:
            return {"note": "The game is over.", "choices": []}
        if whose_cards_show(now, viewer) not in (None, now.to_move):
            return {"note": f"{now.to_move} is to move, with cards that {viewer} cannot see.", "choices": []}

        def rate() -> dict[str, Any]:
            rated = [each | {"played": each["action"] in played} for each in rated_choices(rater, now, viewer, move)]
            return {"note": f"{now.to_move} is to play move {move + 1}. {_whole_name(rater)} rates:", "choices": rated}

        return self._ask(rater, ("ratings", move, viewer, policy, game), rate)

    def graph(self, move: int, seat: str | None, game: int | None = None, source: str | None = None) -> Future[Any]:
        """The chance of winning along the game, and what this move gave up, if it was a mistake."""
        _, history, known, viewer = self._check(move, seat, game, source)
        team, judge = viewer or SEATS[0], _whole_name(self._judge)

        def draw() -> dict[str, Any]:
            if isinstance(judged := self._judged(self._number(game, source)), str):
                return {"note": f"There is no graph: {judged}.", "points": []}
            points = [point for point in chances(judged, history, viewer) if point["move"] <= known]
            mistake = next((point for point in points if point["move"] == move and point["loss"]), None)
            return {
                "note": f"The chance that {team} and {partner_of(team)} win, by move, as {judge} sees it",
                "judge": judge,
                "points": points,
                "mistake": mistake and mistake | played_and_best(self._judge, judged, history, move, known),
            }

        return self._ask(self._judge, ("graph", move, viewer, game), draw)

    def next_mistake(
        self, move: int, seat: str | None, game: int | None = None, source: str | None = None
    ) -> Future[Any]:
        """The first after this move. A seat's graph does not show it, so the page has to ask."""
        _, history, _, viewer = self._check(move, seat, game, source)

        def find() -> dict[str, Any]:
            judged = self._judged(self._number(game, source))
            points = [] if isinstance(judged, str) else chances(judged, history, viewer)
            later = [point["move"] for point in points if point["loss"] and point["move"] > move]
            return {"move": later[0]} if later else {"move": move, "note": "There is no later mistake."}

        return self._ask(self._judge, ("next", move, viewer, game), find)

    def worst_move(self, seat: str | None, game: int | None = None, source: str | None = None) -> Future[Any]:
        """The seat's move that gave up most. If there is none, the end of the game."""
        _, history, _, viewer = self._check(0, seat, game, source)

        def find() -> dict[str, Any]:
            if isinstance(judged := self._judged(self._number(game, source)), str):
                return {"move": history.count, "note": f"No move can be called the worst: {judged}."}
            losses = judged.losses * (judged.seats == SEATS.index(viewer) if viewer else 1)
            if losses.max(initial=0) < _LEAST_LOSS:
                return {"move": history.count, "note": f"{_whole_name(self._judge)} finds no fault with any move."}
            whose = f"{viewer}'s" if viewer else "the"
            note = f"This was {whose} worst move. It gave up {losses.max():.1%} of the chance of winning."
            return {"move": int(losses.argmax()) + 1, "note": note}

        return self._ask(self._judge, ("worst", viewer, game), find)

    def _ask(self, policy: Policy, question: Hashable, work: Callable[[], Any]) -> Future[Any]:
        in_use = self._in_use[id(policy)]

        def work_alone() -> Any:
            with in_use:
                return work()

        return self._thinker.ask(question, work_alone)

    def _play(self, game: int) -> tuple[Record, History]:
        record = self._file.record(game)
        return record, History(record, len(record.actions))

    def _judge_game(self, game: int) -> Judgement | str:
        try:
            return judge_game(self._judge, self._played(game)[0])
        except ValueError as error:
            return printable(error, _LONGEST_TEXT)

    def _number(self, game: int | None, source: str | None) -> int:
        if source not in (None, self._source):
            raise Refusal(HTTPStatus.CONFLICT, "this page is from an earlier gnak replay")
        return self._file.first_game if game is None else check_integer("game", game, 1, LAST_GAME)

    def _check(
        self, move: int, seat: str | None, game: int | None, source: str | None
    ) -> tuple[Record, History, int, str | None]:
        """The game, how many of its moves the viewer may know of at this one, and the viewer."""
        record, history = self._played(self._number(game, source))
        move = check_integer("move", move, 0, history.count)
        viewer = None if seat is None else check_name("seat", seat, SEATS)
        return record, history, move if viewer else history.count, viewer


def _whole_name(policy: Policy) -> str:
    return printable(policy.name, _LONGEST_TEXT)


def _facts(record: Record | str) -> dict[str, Any]:
    if isinstance(record, str):
        return {"moves": 0, "seats": []}
    seats = [{"seat": seat, "player": printable(record.players.get(seat, ""))} for seat in SEATS]
    return {"moves": len(record.actions), "seats": seats}


def _result(record: Record | str) -> str:
    if isinstance(record, str):
        return printable(record)
    if record.result not in SEATS:
        return record.result
    seats = record.result, partner_of(record.result)
    players = dict.fromkeys(printable(record.players.get(seat) or seat) for seat in seats)
    return f"{' and '.join(players)} won" + f", as {' and '.join(seats)}" * (tuple(players) != seats)
