"""The policy of any function that values afterstates."""

from collections.abc import Callable
from typing import Any

import numpy as np

from agents.policies.whole_turn import WholeTurnPolicy
from gnak_env.checks import shown
from gnak_env.engine import Array
from gnak_env.play.players import name_of
from gnak_env.results import Turns, views_of

ALMOST_SURE = 1 - 1e-12  # only a turn that wins is rated 1


class AfterstatePolicy(WholeTurnPolicy):
    """Plays the whole turn that `value` likes best.

    `value(observations)` gets `[turns, 233] int8` afterstates as `gnak_env.afterstates` lists them, and returns the
    mover's `[turns]` chances of winning. Any scale will do for playing, but `Search` needs chances.
    """

    is_stateless = False

    def __init__(self, value: Callable[[Array], Any]) -> None:
        if not callable(value):
            raise ValueError(f"value must be a function from observations to chances of winning, not {shown(value)}")
        super().__init__()
        self.value, self.name = value, name_of(value)

    @property
    def values_by_chance(self) -> bool:
        return getattr(self, "algo", "td") == "td"

    def logits(self, observations: Array, turns: Turns) -> Array:
        """The mover's chance of winning after each turn, as the logits that search works in."""
        chances = self._score_turns(observations, turns)
        if not _are_chances(chances):
            stray = chances[np.abs(chances - 0.5).argmax()]
            raise ValueError(
                f"search and sampled@ need chances of winning, from 0 to 1, but {self.name} gave {stray:g}"
            )
        chances = chances.clip(1 - ALMOST_SURE, ALMOST_SURE)
        return np.log(chances / (1 - chances))

    def _score_turns(self, observations: Array, turns: Turns) -> Array:
        answer = self.value(views_of(turns.afterstates, observations.shape[1]))
        values = np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer).astype(np.float64)
        if values.shape not in ((count := len(turns.rows),), (count, 1)):
            raise ValueError(f"{self.name} must give a value for each of {count} rows, not the shape {values.shape}")
        if not np.isfinite(values).all():
            raise ValueError(f"{self.name} gave a value that is not finite")
        return values.reshape(count)

    def _ratings(self, scores: Array, wins: Array) -> Array:
        if _are_chances(scores):
            return np.where(wins, 1, scores.clip(max=ALMOST_SURE))
        return np.where(wins, np.inf, scores)


def values_by_chance(policy: object) -> bool:
    """Whether it can value afterstates as chances of winning. A PPO network only ranks them."""
    return getattr(policy, "values_by_chance", False) is True


def rates_by_chance(policy: object) -> bool:
    """Whether its ratings of moves are chances of winning."""
    return values_by_chance(policy) or getattr(policy, "rates_by_chance", False) is True


def _are_chances(values: Array) -> bool:
    return bool(((values >= 0) & (values <= 1)).all())


def win_chance(logits: Array) -> Array:
    """The logistic function. This form cannot overflow."""
    return 0.5 + 0.5 * np.tanh(logits / 2)
