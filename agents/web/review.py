"""The games of a record file, seen at any move from any seat."""

import functools
import secrets
import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from http import HTTPStatus
from typing import Any

from agents.evaluation.mistakes import DEFAULT_JUDGE, Judgement, gives_chances, judge_game
from agents.policies.base import Policy
from agents.web.guide import guide
from agents.web.history import History
from agents.web.pictures import picture
from agents.web.record_file import GAMES_IN_A_PAGE, FinishedGames, RecordFile
from agents.web.refusal import Refusal
from agents.web.reloading import Reloading
from agents.web.thinking import Thinker
from agents.web.verdicts import MISTAKE, chances, played_and_best, rated_choices
from gnak_env import SEATS, PolicyError, Record
from gnak_env.checks import check_integer, check_name
from gnak_env.records.files import LAST_GAME
from gnak_env.render.names import short_names
from gnak_env.render.scene import labels_of, partner_of, printable, whose_cards_show

_LEAST_LOSS = 0.0005  # which still shows as 0.1%
_LONGEST_TEXT, _LONGEST_LABEL = 1000, 28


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
        self._file, self._source, self._has_table = file, secrets.token_hex(4), isinstance(file, FinishedGames)
        # A table may end its own copy of a policy, so its replay loads another.
        self._raters = [Reloading(rater.name, None if self._has_table else rater) for rater in raters]
        self._judge = Reloading(next((rater.name for rater in raters if gives_chances(rater)), DEFAULT_JUDGE))
        self._first_place = {"game": file.first_game, "move": first_move, "seat": first_view}
        self._played = functools.lru_cache(4)(self._play)
        self._judged = functools.lru_cache(4)(self._judge_game)
        self._thinker, self._judging = Thinker(), threading.Lock()

    def summary(self) -> dict[str, Any]:
        labels = short_names((rater.name for rater in self._raters), _LONGEST_LABEL)
        return {
            "source": self._source,
            "file": self._file.identity,
            "place": self._first_place,
            "policies": [printable(labels[rater.name]) for rater in self._raters],
            "has_table": self._has_table,
        }

    def open(self, game: int, source: str | None) -> dict[str, Any]:
        record, _ = self._played(number := self._number(game, source))
        title = printable(f"{self._file.name}, game {number}")
        return {"title": title, "game": number, **_facts(record), "guide": guide(record.rules)}

    def games(
        self, first: int, move: int = 0, seat: str | None = None, game: int | None = None, source: str | None = None
    ) -> dict[str, Any]:
        """A page of the file's games. A seat is not told the end of its game, nor of any that has gone alike so far."""
        first = self._number(first, source)
        page = self._file.page(first) if self._file.count else []
        games = [{"game": number, "result": _result(each), **_facts(each)} for number, each in enumerate(page, first)]
        if seat is not None:
            record, history, known, _ = self._check(move, seat, game, source)
            for listed, other in zip(games, page, strict=True):
                if known < history.count and isinstance(other, Record) and _past(other, known) == _past(record, known):
                    listed["result"] = None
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

        def rate(loaded: Policy) -> dict[str, Any]:
            rated = [each | {"played": each["action"] in played} for each in rated_choices(loaded, now, viewer, move)]
            return {"note": f"{now.to_move} is to play move {move + 1}. {_whole_name(rater)} rates:", "choices": rated}

        return self._thinker.ask(object(), lambda: rater.ask(rate))  # a new question, in case the last hangs

    def graph(self, move: int, seat: str | None, game: int | None = None, source: str | None = None) -> Future[Any]:
        """The chance of winning along the game, and what this move gave up, if it was a mistake."""
        _, history, known, viewer = self._check(move, seat, game, source)
        team, judge = viewer or SEATS[0], _whole_name(self._judge)

        def draw(loaded: Policy) -> dict[str, Any]:
            if isinstance(judged := self._judged(loaded, self._number(game, source)), str):
                return {"note": f"There is no graph: {judged}.", "points": []}
            points = [point for point in chances(judged, history, viewer) if point["move"] <= known]
            mistake = next((point for point in points if point["move"] == move and point["loss"]), None)
            return {
                "note": f"The chance that {team} and {partner_of(team)} win, by move, as {judge} sees it",
                "judge": judge,
                "points": points,
                "mistake": mistake and mistake | played_and_best(loaded, judged, history, move, known),
            }

        return self._ask_judge(("graph", move, viewer, game), draw)

    def next_mistake(
        self, move: int, seat: str | None, game: int | None = None, source: str | None = None
    ) -> Future[Any]:
        """The first after this move. A seat's graph does not show it, so the page has to ask."""
        _, history, _, viewer = self._check(move, seat, game, source)

        def find(loaded: Policy) -> dict[str, Any]:
            if isinstance(judged := self._judged(loaded, self._number(game, source)), str):
                return {"move": move, "note": f"No move can be called a mistake: {judged}."}
            later = [each["move"] for each in chances(judged, history, viewer) if each["loss"] and each["move"] > move]
            return {"move": later[0]} if later else {"move": move, "note": "There is no later mistake."}

        return self._ask_judge(("next", move, viewer, game), find)

    def worst_move(
        self, seat: str | None, move: int | None = None, game: int | None = None, source: str | None = None
    ) -> Future[Any]:
        """The seat's move that gave up most. If there is none, this move, or else the end of the game."""
        _, history, _, viewer = self._check(move or 0, seat, game, source)
        stay = history.count if move is None else move

        def find(loaded: Policy) -> dict[str, Any]:
            if isinstance(judged := self._judged(loaded, self._number(game, source)), str):
                return {"move": stay, "note": f"No move can be called the worst: {judged}."}
            losses = judged.losses * (judged.seats == SEATS.index(viewer) if viewer else 1)
            if (loss := losses.max(initial=0)) < _LEAST_LOSS:
                return {"move": stay, "note": f"{_whole_name(self._judge)} finds no fault with any move."}
            worst, whose = int(losses.argmax()) + 1, f"{viewer}'s" if viewer else "the"
            note = f"This was {whose} worst move. It gave up {loss:.1%} of the chance of winning."
            if loss < MISTAKE:  # a mistake's own verdict names the better move
                note += f" Best: {played_and_best(loaded, judged, history, worst, worst)['best']}"
            return {"move": worst, "note": note}

        return self._ask_judge(("worst", move, viewer, game), find)

    def _ask_judge(self, question: Hashable, work: Callable[[Policy], Any]) -> Future[Any]:
        def work_alone() -> Any:
            with self._judging:  # judging a game may be slow, and is no hang
                return self._judge.ask(work)

        return self._thinker.ask(question, work_alone)

    def _play(self, game: int) -> tuple[Record, History]:
        record = self._file.record(game)
        return record, History(record, len(record.actions))

    def _judge_game(self, judge: Policy, game: int) -> Judgement | str:
        try:
            return judge_game(judge, self._played(game)[0])
        except PolicyError:
            raise  # so that it is not kept, and the judge is loaded again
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


def _whole_name(policy: Reloading) -> str:
    return printable(policy.name, _LONGEST_TEXT)


def _past(record: Record, moves: int) -> tuple[Any, ...]:
    return record.seed, record.position, record.rules, record.actions[:moves]


def _facts(record: Record | str) -> dict[str, Any]:
    if isinstance(record, str):
        return {"moves": 0, "seats": []}
    players = labels_of(record.players, _LONGEST_LABEL)
    seats = [{"seat": seat, "player": players.get(seat, "")} for seat in SEATS]
    return {"moves": len(record.actions), "seats": seats}


def _result(record: Record | str) -> str:
    if isinstance(record, str):
        return printable(record)
    if record.result not in SEATS:
        return record.result
    seats, labels = (record.result, partner_of(record.result)), labels_of(record.players, _LONGEST_LABEL)
    players = dict.fromkeys(labels.get(seat) or seat for seat in seats)
    return f"{' and '.join(players)} won" + f", as {' and '.join(seats)}" * (tuple(players) != seats)
