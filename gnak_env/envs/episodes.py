"""What the environments share about episodes: how one starts, and how an illegal action may end it."""

import secrets
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from gnak_env.checks import check_integer, check_keys, check_name, check_seed, is_integer
from gnak_env.engine import NUM_ACTIONS, Array, loops
from gnak_env.formats.position import POSITION_KEYS
from gnak_env.game import Game, seed_array
from gnak_env.rules import Rules

_NO_LIMIT = 2**60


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


def start_episode(seed: int, rules: Rules, options: Mapping[str, Any] | None) -> Game:
    """A new game, or the one in `options["position"]`. Other options are ignored, as PettingZoo asks."""
    position = (options or {}).get("position")
    if position is None:
        return Game(seed, rules)
    fields = check_keys("the position", position, POSITION_KEYS)
    game = Game.from_position({**fields, "rules": fields.get("rules") or rules}, seed)
    if game.rules != rules:
        raise ValueError(f"the position has {game.rules}, but the environment has {rules}")
    if game.phase == "over":
        raise ValueError("an episode cannot start from a game that is over")
    return game
