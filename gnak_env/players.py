"""Asking a policy for actions, without showing it a hidden card."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np

from gnak_env.batch import GameBatch
from gnak_env.checks import shown
from gnak_env.engine.state import Array
from gnak_env.game import Game, IllegalAction


class GamePlayer(Protocol):
    def act(self, game: Game) -> int: ...


Player: TypeAlias = Callable[[Array, Array], Any] | GamePlayer
"""A function `(observations, masks) -> actions` on batches, or an object with `act(game)`."""


class PolicyError(ValueError):
    """A policy raised, or returned something that cannot be played.

    `games` are the rows of the batch that it was asked about, and `game` is the one at fault, if that is known.
    """

    def __init__(self, policy: str, cause: str, games: Array, game: int | None) -> None:
        super().__init__(policy, cause, games, game)
        self.policy, self.cause, self.games, self.game = policy, cause, games, game

    def __str__(self) -> str:
        return f"the policy {self.policy} {self.cause}"


def check_player(role: str, player: object) -> None:
    if isinstance(player, str):
        raise ValueError(
            f"{role} must be a policy, not the text {shown(player)}: pass agents.load_policy({shown(player)})"
        )
    if isinstance(player, type) or not (callable(player) or hasattr(player, "act")):
        raise ValueError(
            f"{role} must be a function (observations, masks) -> actions or have act(game), not {shown(player)}"
        )


def fair_view(game: Game, seed: int) -> Game:
    """The game as the seat to move may have it: with the hidden cards and the coming deals drawn afresh."""
    return game.resample(seat_to_move(game), seed)


def seat_to_move(game: Game) -> str:
    if game.to_move is None:
        raise ValueError("the game is over, so there is no action to choose")
    return game.to_move


def ask(player: Any, batch: GameBatch, games: Array) -> Array:
    """The player's legal actions in these games of the batch. It gets only copies, and no game moves."""
    name = getattr(player, "name", None) or getattr(player, "__name__", type(player).__name__)
    game = None
    try:
        if hasattr(player, "act") and not hasattr(player, "act_batch"):
            actions = []
            for game, seed in zip(games.tolist(), batch.decision_seeds(games), strict=True):
                actions.append(_as_scalar(player.act(fair_view(batch.game(game), seed))))
        else:
            views = batch.observations.take(games, axis=0), batch.masks.take(games, axis=0)
            is_seeded = hasattr(player, "act_batch")
            actions = player.act_batch(*views, batch.decision_seeds(games)) if is_seeded else player(*views)
    except (Exception, SystemExit) as error:
        raise PolicyError(name, f"raised {type(error).__name__}: {error}", games, game) from error
    try:
        return batch.check_actions(actions, games)
    except IllegalAction as error:
        raise PolicyError(name, f"returned what cannot be played: {error}", games, error.game) from error


def _as_scalar(action: Any) -> Any:
    """A 0-dimensional array or tensor as the number that it holds."""
    return np.asarray(action)[()] if getattr(action, "ndim", None) == 0 else action


def ask_one(player: Any, game: Game) -> int:
    """`ask`, for a single game."""
    seat_to_move(game)
    return int(ask(player, _BatchOfOne(game), np.zeros(1, np.int64))[0])


class _BatchOfOne(GameBatch):
    """A game's own arrays, for `ask` to read. A real batch costs more to build than most policies take to answer."""

    def __init__(self, game: Game) -> None:
        self._rules, self._threads, self._states = game.rules, 1, game._states
        self._observations, self._masks = game._observation[None], game._mask[None]

    def _rows(self, games: Any) -> Array:
        return games
