"""A game on its way to a policy in another process."""

from typing import Any

import numpy as np

from gnak_env.engine import STATE
from gnak_env.engine.events import LOG_FIELDS
from gnak_env.game import Game, game_at, origin_of, states_of
from gnak_env.history.past import with_room
from gnak_env.rules import Rules


class InTransit:
    """Pickles a game's arrays. Its own pickle is made to last, and takes longer than most policies do to answer."""

    def __init__(self, game: Game) -> None:
        self._game = game

    def __reduce__(self) -> tuple[Any, ...]:
        game, (past, actions) = self._game, origin_of(self._game)
        origin = past._replace(states=past.states.tobytes(), log=past.log[: past.length].tobytes())  # type: ignore[arg-type]
        return _game_from, (states_of(game).tobytes(), game.rules, origin, actions)


def _game_from(states: bytes, rules: Rules, origin: Any, actions: bytearray) -> Game:
    now, then = (np.frombuffer(bytearray(each), STATE) for each in (states, origin.states))
    log = with_room(np.frombuffer(origin.log, np.int8).reshape(-1, LOG_FIELDS), origin.length, origin.length)
    return game_at(now, rules, origin._replace(states=then, log=log), actions)
