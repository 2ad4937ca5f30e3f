"""A game together with its moves."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from gnak_env import Game, Move, Record
from gnak_env.render.scene import Scene, partner_of, scene_of, whose_cards_show, words_for


class _Entry(NamedTuple):
    move: Move
    discarded: Sequence[str]
    turn_began: int  # the index of the first share of its 7, or else its own
    ends_exchange: bool


class History:
    def __init__(self, record: Record, moves: int) -> None:
        """The recorded game after this many moves."""
        self.players, self._start = record.players, record.game_after(0)
        self.game: Game = self._start.clone()
        self._entries: list[_Entry] = []
        for action in record.actions[:moves]:
            self.step(action)

    @property
    def count(self) -> int:
        return len(self._entries)

    def step(self, action: int) -> Move:
        move = self.game.preview(action)
        discarded = self.game.to_position()["hands"][move.seat] if move.kind == "discard" else []
        turn_began = self._entries[-1].turn_began if self._entries and self.game.phase == "split" else self.count
        self.game.step(action)
        self._entries.append(_Entry(move, discarded, turn_began, move.kind == "give" and self.game.phase != "exchange"))
        return move

    def game_after(self, moves: int) -> Game:
        game = self._start.clone()
        for entry in self._entries[:moves]:
            game.step(entry.move.action)
        return game

    def turn_of(self, move: int) -> tuple[int, list[Move]]:
        """The number of the first move in this move's turn, and the turn's moves, of which only a 7 has several."""
        began = self._entries[move - 1].turn_began
        return began + 1, [entry.move for entry in self._entries if entry.turn_began == began]

    def scene(self, viewer: str | None, moves: int | None = None) -> Scene:
        """After so many moves, or else after all."""
        game, moves = (self.game, self.count) if moves in (None, self.count) else (self.game_after(moves), moves)
        last_turn = self._entries[self._entries[moves - 1].turn_began : moves] if moves else []
        return scene_of(game, viewer, [entry.move for entry in last_turn], self.players)

    def numbered_scene(self, viewer: str | None) -> Scene:
        return replace(self.scene(viewer), move_number=self.count)

    def log(self, viewer: str | None, moves: int | None = None) -> list[dict[str, object]]:
        """The first so many moves, or else all, in words that the viewer may read."""
        reader, entries = whose_cards_show(self.game, viewer), self._entries[:moves]
        exchanged = max((number for number, entry in enumerate(entries, 1) if entry.ends_exchange), default=0)

        def words(number: int, move: Move) -> str:
            has_arrived = number <= exchanged and partner_of(move.seat) == reader
            return words_for(move, None if has_arrived else reader)

        return [
            {"number": number, "seat": move.seat, "words": words(number, move) + _listed(discarded)}
            for number, (move, discarded, *_) in enumerate(entries, 1)
        ]


def _listed(cards: Sequence[str]) -> str:
    return f" ({', '.join(cards)})" if cards else ""
