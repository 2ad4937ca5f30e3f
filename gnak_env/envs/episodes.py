"""What the environments share about episodes: how one starts, and how an illegal action may end it."""

import secrets
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from gnak_env.checks import check_integer, check_name, check_seed, is_integer
from gnak_env.engine import NUM_ACTIONS, Array, loops
from gnak_env.engine.state import copy_of
from gnak_env.formats.starts import NO_START, Starts, read_start
from gnak_env.game import Game, game_at, origin_of, seed_array, states_of
from gnak_env.history.tally import count_actions, no_counts
from gnak_env.rules import Rules

_NO_LIMIT = 2**60
_MOST_WASTED_DRAWS = 10_000


def forfeits(on_illegal: str) -> bool:
    return check_name("on_illegal", on_illegal, ("forfeit", "raise")) == "forfeit"


def warn_of_forfeit(env: object) -> None:
    """Once for each environment."""
    if vars(env).get("_has_warned"):
        return
    vars(env)["_has_warned"] = True
    warnings.warn(
        "An illegal action forfeited the game. A learner that ignores the action mask, such as plain PPO or DQN, loses "
        'every game this way and learns nothing. Use one that reads action_masks() or info["action_mask"], such as '
        'MaskablePPO, and pass on_illegal="raise" to be sure. From check_env, this warning is harmless.',
        stacklevel=3,
    )


def check_limit(name: str, limit: int | None) -> int:
    """A limit on an episode's length. None gives one that is never reached."""
    return _NO_LIMIT if limit is None else check_integer(name, limit, 1, _NO_LIMIT)


def is_masked_choice(game: Game, action: Any) -> bool:
    """Whether a refused action was a choice in the action space. Anything else is a bug, and never a forfeit."""
    number = action[()] if isinstance(action, np.ndarray) else action
    return game.to_move is not None and is_integer(number) and 0 <= int(number) < NUM_ACTIONS


def episode_seed(seed: int | None, previous: int | None) -> int:
    """The given seed, or else the one that follows the previous game's, as in a batch."""
    if seed is not None:
        return check_seed(seed)
    return secrets.randbits(53) if previous is None else int(loops.next_seed_one(seed_array(previous)))


def first_seeds(seed: int, count: int) -> Array:
    """The games' own seeds in a new batch of this seed."""
    seeds = np.empty(count, np.uint64)
    loops.draw_first_seeds(seed_array(seed), seeds)
    return seeds


def start_episode(
    seed: int, rules: Rules, options: Mapping[str, Any] | None, starts: Starts | None = None
) -> tuple[Game, int]:
    """The game in `options["position"]`, or else at the start that the seed draws, with its index, or else a new one.

    Other options are ignored, as PettingZoo asks.
    """
    if (position := (options or {}).get("position")) is not None:
        return game_at(read_start(position, rules, seed).states, rules), NO_START
    if starts is None:
        return Game(seed, rules), NO_START
    index = starts.index_for(seed)
    return game_at(starts.states_at(index, seed), rules), index


def check_draws(wasted: int, team: str) -> None:
    """A start from which the game ends before the learner decides is drawn again, but not for ever."""
    if wasted >= _MOST_WASTED_DRAWS:
        raise ValueError(f"from these starts, {wasted:,} games in a row ended before {team}'s first decision")


class Counter:
    """Counts what happens in one game from now on."""

    def __init__(self, game: Game) -> None:
        self._game, self._states, self._first = game, copy_of(states_of(game)), len(origin_of(game)[1])

    def counts(self) -> Array:
        """By seat and kind."""
        counts = no_counts(1)[0]
        count_actions(copy_of(self._states), np.array(origin_of(self._game)[1][self._first :], np.int64), counts)
        return counts
