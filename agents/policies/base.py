"""What every policy offers."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from gnak_env import Game, Rules
from gnak_env.checks import check_integers, check_seed
from gnak_env.engine import NUM_ACTIONS, STATE, Array, kernel, recall
from gnak_env.engine.actions import write_mask
from gnak_env.play.players import seat_to_move
from gnak_env.results import check_observations


class Policy(ABC):
    """A player for any seat."""

    name = "policy"
    sha256: str | None = None
    """Differs between two policies that differ. Of a weights file, it is the file's. None for an object of a user's."""
    argument_sha256: str | None = None
    """Of the file or folder that `file.py:name@ARG` names."""
    files: Mapping[Path, str] = {}
    """The hash of every file that it is known to come from."""
    trained_rules: tuple[Rules, ...] = ()
    """The rules of each run or weights file of the user's that it plays with."""
    is_stateless = False
    """Whether it keeps nothing between calls, so that threads may call it at once, and no game needs a copy."""
    games_at_once = 8192
    """How many games a match should run together. A slow policy takes fewer, so that progress shows."""

    @abstractmethod
    def act(self, game: Game) -> int:
        """The action for the seat to move."""

    def rate(self, game: Game) -> dict[int, float]:
        """A score for each legal action, higher for better. By default 1 for the action chosen and 0 for the rest."""
        chosen = self.act(game)
        return {action: float(action == chosen) for action in game.legal_actions()}

    def files_read(self) -> list[Path]:
        """`files`, and those that it has opened in play."""
        return [*self.files]

    def for_new_match(self) -> "Policy":
        """The policy for a new match. One that makes a policy for each seat makes new ones."""
        return self

    def check_rules(self, rules: Rules) -> None:  # noqa: B027
        """Raise ValueError if the policy cannot play under these rules."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"


class BatchPolicy(Policy):
    """A policy that sees only observations, and so cannot see a hidden card."""

    is_stateless = True
    rows_at_once = 512  # keeps the scores in the processor's cache, and memory flat

    def __init__(self, seed: int = 0) -> None:
        self._generator = np.random.default_rng(check_seed(seed))
        self._salt = self._draw_seeds(1)[0]

    @abstractmethod
    def _choose(self, observations: Array, masks: Array, seeds: Array) -> Array: ...

    def act_batch(self, observations: ArrayLike, masks: ArrayLike, seeds: ArrayLike) -> Array:
        """`[games]` actions that are legal and that their masks allow. None depends on another row.

        It takes `[games, 233]` observations, `[games, 127] bool` masks, and `[games] uint64` seeds for random choices.
        """
        checked, masks = _checked(observations, masks)
        return self._choose(checked, masks, self._salted(seeds, len(checked)))

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        """The chance that `act_batch` takes each action, over all seeds: `[games, 127]`, and each row sums to 1.

        An illegal or masked action gets 0. A search gives 1 to the action that it takes with the seed 0.
        In `sampled@RUN`, an action gets the sum of the turns that it begins, and each later share of a 7 is redrawn.
        A winning turn is always taken, as is the best one at temperature 0. A mask takes turns out of the softmax,
        and if none is left, the softmax is over all that begin with an allowed action.
        """
        return self._probabilities(*_checked(observations, masks))

    def _probabilities(self, observations: Array, masks: Array) -> Array:
        allowed, chances = legal_masks(observations) & masks, np.empty(masks.shape)
        if len(empty := np.flatnonzero(~allowed.any(axis=1))):
            raise self._no_action_in(empty[0])
        for rows in slices(len(observations), self.rows_at_once):
            weights = self._weigh(observations[rows], allowed[rows])
            np.divide(weights, weights.sum(axis=1, keepdims=True), out=chances[rows])
        return chances

    def _weigh(self, observations: Array, allowed: Array) -> Array:
        """Weights in proportion to the actions' chances. A policy whose choice depends on the seed overrides it."""
        seeds = np.full(len(observations), self._salt)
        return self._choose(observations, allowed, seeds)[:, None] == np.arange(NUM_ACTIONS)

    def _no_action_in(self, row: int) -> ValueError:
        return ValueError(f"mask {row} allows no legal action, so {self.name} has none to choose")

    def __call__(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        """`act_batch`, with seeds from the policy's own generator."""
        return self.act_batch(observations, masks, self._draw_seeds(len(np.atleast_1d(observations))))

    def act(self, game: Game) -> int:
        """The action for the seat to move."""
        return int(self(view_to_move(game), game.action_mask()[None])[0])

    def _salted(self, seeds: ArrayLike, count: int) -> Array:
        return check_integers("seeds", seeds, count, np.uint64) ^ self._salt

    def _draw_seeds(self, count: int) -> Array:
        return self._generator.integers(2**64, size=count, dtype=np.uint64)


class ScoringPolicy(BatchPolicy):
    """A policy that scores each legal action and takes the best."""

    @abstractmethod
    def _score(self, observations: Array, seeds: Array, scores: Array) -> None:
        """Write the score of each legal action. `scores` has a row for each observation, and starts at -inf."""

    def scores(self, observations: Array, seeds: Array) -> Array:
        """A score for each action, -inf for an illegal one. The observations must have been checked."""
        scores = np.full((len(observations), NUM_ACTIONS), -np.inf, np.float32)
        self._score(observations, seeds, scores)
        return scores

    def _choose(self, observations: Array, masks: Array, seeds: Array) -> Array:
        actions = np.empty(len(observations), np.int64)
        for rows in slices(len(observations), self.rows_at_once):
            actions[rows] = self._best_actions(observations[rows], seeds[rows])
        if allows_all(masks, actions):
            return actions
        barred = (~masks[np.arange(len(actions)), actions]).nonzero()[0]
        for again in in_parts(barred, self.rows_at_once):
            allowed = legal_masks(observations[again]) & masks[again]
            if len(empty := again[~allowed.any(axis=1)]):
                raise self._no_action_in(empty[0])
            actions[again] = self._scores_within(observations[again], seeds[again], allowed).argmax(axis=1)
        return actions

    def _scores_within(self, observations: Array, seeds: Array, allowed: Array) -> Array:
        """`scores`, where only some of the legal actions are allowed."""
        return np.where(allowed, self.scores(observations, seeds).clip(min=np.finfo(np.float32).min), -np.inf)

    def _best_actions(self, observations: Array, seeds: Array) -> Array:
        return self.scores(observations, seeds).argmax(axis=1)

    def rate_batch(self, observations: ArrayLike, seeds: ArrayLike | None = None) -> Array:
        """`rate` for `[games, 233]` observations and `[games]` seeds: `[games, 127]`, -inf for an illegal action."""
        checked = check_observations(observations)
        seeds = self._draw_seeds(len(checked)) if seeds is None else seeds
        salted, ratings = self._salted(seeds, len(checked)), np.empty((len(checked), NUM_ACTIONS))
        for rows in slices(len(checked), self.rows_at_once):
            ratings[rows] = self._rate(checked[rows], salted[rows])
        return ratings

    def _rate(self, observations: Array, seeds: Array) -> Array:
        return self.scores(observations, seeds)

    def rate(self, game: Game) -> dict[int, float]:
        """A score for each legal action, higher for better."""
        ratings = self.rate_batch(view_to_move(game))[0]
        return {action: float(ratings[action]) for action in game.legal_actions()}


def _checked(observations: ArrayLike, masks: ArrayLike) -> tuple[Array, Array]:
    checked, masks = check_observations(observations), np.asarray(masks)
    if masks.shape != (len(checked), NUM_ACTIONS):
        raise ValueError(f"masks must have the shape {(len(checked), NUM_ACTIONS)}, not {masks.shape}")
    return checked, masks.astype(np.bool_, order="C", copy=False)


def slices(count: int, size: int) -> list[slice]:
    return [slice(first, first + size) for first in range(0, count, size)]


def in_parts(rows: Array, size: int) -> list[Array]:
    return [rows[part] for part in slices(len(rows), size)]


def digest_of(*parts: object) -> str:
    """Of texts, numbers and lists of these."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def view_to_move(game: Game) -> Array:
    """The observation of the seat to move, as a batch of one."""
    return game.observe(seat_to_move(game))[None]


def legal_masks(observations: Array) -> Array:
    masks = np.empty((len(observations), NUM_ACTIONS), np.bool_)
    _write_masks(observations, np.empty(1, STATE), masks)
    return masks


@kernel
def _write_masks(observations: Array, scratch: Array, masks: Array) -> None:
    for row in range(len(observations)):
        recall(observations[row], 0, scratch[0])
        write_mask(scratch[0], masks[row])


@kernel
def allows_all(masks: Array, actions: Array) -> bool:
    allowed = True
    for row in range(len(masks)):
        allowed &= masks[row, actions[row]]
    return allowed
