"""A game together with its latest moves."""

from collections import deque

from gnak_env import Game, Move, Record
from gnak_env.render.scene import Scene, scene_of, words_for

MOVES_KEPT = 60


class History:
    def __init__(self, record: Record, moves: int) -> None:
        """The recorded game after this many moves."""
        self.players = record.players
        self.count = max(0, moves - MOVES_KEPT)
        self.game: Game = record.game_after(self.count)
        self.last_turn: tuple[Move, ...] = ()  # one move, or the shares of a 7
        self._moves: deque[tuple[int, Move, list[str]]] = deque(maxlen=MOVES_KEPT)
        for action in record.actions[self.count : moves]:
            self.step(action)

    def step(self, action: int) -> Move:
        move = self.game.preview(action)
        discarded = self.game.to_position()["hands"][move.seat] if move.kind == "discard" else []
        self.last_turn = (*self.last_turn, move) if self.game.phase == "split" else (move,)
        self.game.step(action)
        self.count += 1
        self._moves.append((self.count, move, discarded))
        return move

    def scene(self, viewer: str | None) -> Scene:
        return scene_of(self.game, viewer, self.last_turn, self.players)

    def log(self, viewer: str | None) -> list[dict[str, object]]:
        """The latest moves, in words that the viewer may read."""
        return [
            {"number": number, "seat": move.seat, "words": words_for(move, viewer) + _listed(discarded)}
            for number, move, discarded in self._moves
        ]


def _listed(cards: list[str]) -> str:
    return f" ({', '.join(cards)})" if cards else ""
