"""A game between one person and three policies. What it returns never depends on a card hidden from the person."""

import secrets
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import replace
from http import HTTPStatus
from pathlib import Path
from typing import Any

from agents.console.shell import command_line
from agents.policies.base import Policy
from agents.web.guide import card_face, guide
from agents.web.history import History
from agents.web.options import POLICY_FOR_ANY_RULES
from agents.web.pictures import choices, obstacles, picture
from agents.web.prompts import Prompt, gifts_in_words, prompt_for
from agents.web.record_file import FinishedGames
from agents.web.refusal import Refusal
from agents.web.reloading import Reloading
from agents.web.saving import SavedGame
from agents.web.thinking import Thinker
from gnak_env import SEATS, Game, IllegalAction, Move, Record
from gnak_env.checks import is_integer, shown
from gnak_env.play.runner import RunnerOfOne, ask_one, run_one
from gnak_env.render.scene import Scene, partner_of, printable

PERSON = "human"


def secret_seed() -> int:
    """Unrelated to any earlier seed, which a saved game gives away. Any JSON reader holds it exactly."""
    return secrets.randbits(53)


class LiveGame:
    """A call about the game in play names the `turn` that the page shows, and is refused if that is stale.

    Calls are made under `lock`. Those that ask a policy return a future, so that one that hangs holds nothing up.
    """

    def __init__(
        self,
        start: Record,
        seat: str,
        bots: Mapping[str, Policy],
        adviser: Policy,
        folder: Path,
        hints: str | None,
        resumed: Path | None,
    ) -> None:
        """`hints` is the adviser's name, if a resumed game is to get it back."""
        self._seat, self.first_adviser, self._folder, self._hints = seat, adviser, folder, hints
        reloading = {id(bot): Reloading(bot.name, bot) for bot in bots.values()}  # one may have two seats
        self._bots = {seat: reloading[id(bot)] for seat, bot in bots.items()}
        self._adviser = Reloading(adviser.name, adviser)
        self.lock, self.finished, self._thinker = threading.Lock(), FinishedGames(), Thinker()
        self._begin(start, resumed)

    def _begin(self, start: Record, resumed: Path | None) -> None:
        players = {seat: PERSON if seat == self._seat else self._bots[seat].name for seat in SEATS}
        self._start, self._actions = replace(start, players=players), list(start.actions)
        self._history = History(self._start, len(self._actions))
        self._runners: dict[str, tuple[Policy, RunnerOfOne]] = {}  # by seat, so that no bot waits for another
        self._game_id = secrets.token_hex(4)
        self._saved = SavedGame(self._folder, self._hints, resumed)
        self._play([])

    @property
    def _game(self) -> Game:
        return self._history.game

    @property
    def _turn(self) -> str:
        return f"{self._game_id}-{len(self._actions)}"

    def state(self) -> dict[str, Any]:
        scene, game = self._scene(), self._game
        is_my_turn = game.to_move == self._seat
        return {
            "turn": self._turn,
            "seat": self._seat,
            "partner": partner_of(self._seat),
            "to_move": game.to_move,
            "waits_for": "you" if is_my_turn else "bot" if game.to_move else None,
            "prompt": prompt_for(game, self._seat)._asdict(),
            "thinking": printable(bot.name) if (bot := self._bots.get(str(game.to_move))) else None,
            "gifts": gifts_in_words(game, self._seat),
            "hand": [card_face(card) for card in scene.hands[self._seat]],
            "choices": choices(game, self._seat) if is_my_turn else [],
            "obstacles": obstacles(game, self._seat) if is_my_turn else {},
            "picture": picture(scene),
            "log": self._history.log(self._seat),
            "is_unsaved": self._saved.is_behind,
            "games_ended": self.finished.count,
        }

    def _scene(self) -> Scene:
        scene = self._history.scene(self._seat)
        return replace(scene, players={**scene.players, self._seat: "you"})

    def about(self) -> dict[str, Any]:
        file, resumed = self._saved.file, self._saved.resumed
        return {
            "adviser": printable(self._adviser.name),
            "file": file and _in_full(str(file.absolute())),
            "resumed": resumed and printable(resumed.name),
            "command": self._command(None),
            "commands_without": {seat: self._command(bot.name) for seat, bot in self._bots.items()},
            "guide": guide(self._game.rules),
        }

    def _command(self, replaced: str | None) -> str | None:
        """The one that goes on with this game. It names every policy, since a saved game never loads code."""
        if not (file := self._saved.file or self._saved.resumed):
            return None
        index = SEATS.index(self._seat)
        names = (self._bots[seat].name for seat in SEATS[index + 1 :] + SEATS[:index])
        left, partner, right = (POLICY_FOR_ANY_RULES if name == replaced else name for name in names)
        options = {
            "--resume": str(file),
            "--seat": self._seat,
            "--partner": partner,
            "--against": left if left == right else f"{left}+{right}",
            "--hints": self._hints,
            "--out": None if self._folder == Path() else str(self._folder),
        }
        words = (word for flag, value in options.items() if value for word in (flag, value))
        return _in_full(command_line(["gnak", "play", *words]))

    def draft(self, turn: str, actions: list[int]) -> dict[str, Any]:
        """The state as it would look after these shares of a 7. Nothing is played."""
        trial, moves = self._try(turn, actions)
        if not moves:
            return self.state()
        if moves[0].kind != "share":
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "only the shares of a 7 can be tried out")
        # Only the pawns come from the trial: its last share may end the hand, and deal the next.
        scene = replace(self._scene(), pawns=trial.to_position()["pawns"], last=moves)
        is_whole = trial.phase != "split"
        whole = Prompt(
            "All seven steps are shared", "Confirm them, or take back the last share, which is one pawn's steps."
        )
        return self.state() | {
            "prompt": (whole if is_whole else prompt_for(trial, self._seat))._asdict(),
            "choices": [] if is_whole else choices(trial, self._seat),
            "obstacles": {} if is_whole else obstacles(trial, self._seat),
            "picture": picture(scene),
        }

    def move(self, turn: str, actions: list[int]) -> dict[str, Any]:
        """Play the person's whole turn: one action, or all the shares of a 7."""
        trial, moves = self._try(turn, actions)
        if not moves or trial.phase == "split":
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "the turn is not complete")
        self._play(actions)
        return self.state()

    def advance(self, turn: str) -> Future[Any]:
        """Let the bot whose turn it is take one decision."""
        self._check_turn(turn)
        if (seat := str(self._game.to_move)) not in self._bots:
            raise Refusal(HTTPStatus.CONFLICT, "no bot is to move")
        game, runners, bot = self._game, self._runners, self._bots[seat]

        def decide(policy: Policy) -> dict[str, Any]:
            if seat not in runners or runners[seat][0] is not policy:  # one that was loaded again rebuilds its memory
                lineup = [policy.for_new_match() if each == seat else None for each in SEATS]
                runners[seat] = policy, run_one(game, lineup)
            action = runners[seat][1].choose_one()
            with self.lock:
                self._check_turn(turn)
                self._play([action])
                return self.state()

        return self._thinker.ask(turn, lambda: bot.ask(decide))

    def hint(self, turn: str, actions: list[int]) -> Future[Any]:
        """What the adviser would do next, after the shares of a 7 that are being tried out."""
        trial, moves = self._try(turn, actions)
        if moves and trial.phase != "split":
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "the turn is complete, so there is nothing to advise on")

        def advise(policy: Policy) -> dict[str, Any]:
            return {"action": ask_one(policy.for_new_match(), trial)}

        return self._thinker.ask(object(), lambda: self._adviser.ask(advise))  # a new question, in case the last hangs

    def restart(self, turn: str) -> dict[str, Any]:
        """Any turn of this game will do, since bots may be playing."""
        self._check_game(turn, "the game has moved on")
        self.save_if_behind()
        self._begin(Record(secret_seed(), (), self._start.rules), None)
        return self.state()

    def save(self, turn: str | None = None) -> dict[str, Any]:
        """Any turn of this game will do."""
        if turn is not None:
            self._check_game(turn, "Nothing was saved: this tab shows an earlier game. Reload it.")
        return {"file": self._saved.write(self._record()).name}

    def save_if_behind(self) -> None:
        if self._saved.is_behind:
            self.save()

    def record(self) -> str:
        if self._game.phase != "over":
            raise Refusal(HTTPStatus.CONFLICT, "a record shows every card, so it waits until the game is over")
        return self._record().to_json() + "\n"

    def _record(self) -> Record:
        return replace(self._start, actions=self._actions)

    def _play(self, actions: list[int]) -> None:
        for action in actions:
            self._history.step(action)
            self._actions.append(action)
        if actions:
            self._saved.keep(self._record())
        if self._game.phase == "over":
            self.finished.records.append(self._record())

    def _check_game(self, turn: str, refusal: str) -> None:
        if str(turn).partition("-")[0] != self._game_id:
            raise Refusal(HTTPStatus.CONFLICT, refusal)

    def _check_turn(self, turn: str) -> None:
        if not isinstance(turn, str):
            raise ValueError(f"turn must be text, not {shown(turn)}")
        if turn != self._turn:
            raise Refusal(HTTPStatus.CONFLICT, "the game has moved on")

    def _try(self, turn: str, actions: list[int]) -> tuple[Game, list[Move]]:
        """Take actions of the person's present turn on a copy of the game."""
        if not isinstance(actions, list) or not all(map(is_integer, actions)):
            raise ValueError(f"actions must be a list of integers, not {shown(actions)}")
        self._check_turn(turn)
        if self._game.to_move != self._seat:
            raise Refusal(HTTPStatus.CONFLICT, "it is not your turn")
        trial, moves = self._game.clone(), list[Move]()
        for action in actions:
            if moves and trial.phase != "split":
                raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "the actions go on past the end of the turn")
            try:
                moves.append(trial.preview(action))
            except IllegalAction as error:
                raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)) from None
            trial.step(action)
        return trial, moves


def _in_full(text: str) -> str:
    return printable(text, len(text))
