"""What the environments share about episodes: how one starts, and how an illegal action may end it."""

import secrets
from collections.abc import Mapping
from typing import Any

import numpy as np

from gnak_env.checks import check_keys, check_name, check_seed, is_integer
from gnak_env.engine import NUM_ACTIONS, loops
from gnak_env.game import Game, seed_array
from gnak_env.position import POSITION_KEYS
from gnak_env.rules import Rules


def forfeits(on_illegal: str) -> bool:
    return check_name("on_illegal", on_illegal, ("forfeit", "raise")) == "forfeit"


def is_masked_choice(game: Game, action: Any) -> bool:
    """Whether a refused action was a choice in the action space. Anything else is a bug, and never a forfeit."""
    number = action[()] if isinstance(action, np.ndarray) else action
    return game.to_move is not None and is_integer(number) and 0 <= number < NUM_ACTIONS


def episode_seed(seed: int | None, previous: int | None) -> int:
    """The given seed, or else the one that follows the previous game's, as in a batch."""
    if seed is not None:
        return check_seed(seed)
    return secrets.randbits(53) if previous is None else int(loops.next_seed_one(seed_array(previous)))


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
