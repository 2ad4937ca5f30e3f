"""What each legal move leads to, worked out from observations alone, so that no hidden card can show."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.numpy import where

from gnak_env.engine.actions import NUM_ACTIONS
from gnak_env.jax.knowledge import recall
from gnak_env.jax.legal import legal_mask
from gnak_env.jax.observation import observe
from gnak_env.jax.state import choose, compiled, varying_with
from gnak_env.jax.turn import apply_action
from gnak_env.rules import Rules

_WORD = 32


class MoveResults(NamedTuple):
    """An entry for each legal move of a batch, ordered by row and then by action, and then padding."""

    rows: Array  # [size]: the game that the move belongs to. In padding, the number of games
    actions: Array  # [size]
    observations: Array  # [size, observation size]: the mover's view straight after the move, before the turn passes
    total: Array  # the number of legal moves in the batch, whether or not they fit
    is_complete: Array  # [games]: whether all the game's moves are here

    @property
    def overflow(self) -> Array:
        return self.total > self.rows.shape[-1]

    def by_action(self, scores: Array, illegal: float = -np.inf) -> Array:
        """A score for each entry, laid out as `[games, 127]`. A game whose moves did not all fit gets NaN."""
        table = jnp.full((len(self.is_complete), NUM_ACTIONS), illegal, jnp.result_type(scores, jnp.float32))
        return where(self.is_complete[:, None], table.at[self.rows, self.actions].set(scores, mode="drop"), jnp.nan)


class _LegalMoves(NamedTuple):
    observations: Array  # [games, observation size]
    words: Array  # [games, 4]: a bit for each legal action
    starts: Array  # [games]: how many moves the games before this one have
    ends: Array


@compiled
def move_results(rules: Rules, observations: Array, size: int) -> MoveResults:
    moves = _find_moves(rules, observations)
    rows, actions, results = _try_moves(rules, moves, 0, size)
    return MoveResults(rows, actions, results, moves.ends[-1], moves.ends <= size)


def score_moves(rules: Rules, score: Callable[[Array, Array], Array], observations: Array, size: int) -> Array:
    """It tries `size` moves at a time, for as long as there are any."""
    moves = _find_moves(rules, observations)

    def score_some(part: Array, table: Array) -> Array:
        rows, actions, results = _try_moves(rules, moves, part * size, size)
        scores = jnp.asarray(score(results, rows), table.dtype)
        if scores.shape != (size,):
            raise ValueError(f"score must give one number for each of {size} results, not the shape {scores.shape}")
        return table.at[rows, actions].set(scores, mode="drop")

    table = jnp.full((len(observations), NUM_ACTIONS), -jnp.inf, jnp.float32)
    return jax.lax.fori_loop(0, -(-moves.ends[-1] // size), score_some, varying_with(observations, table))


@compiled
def _find_moves(rules: Rules, observations: Array) -> _LegalMoves:
    def legal_words(observation: Array) -> Array:
        game = recall(rules, observation, 0)
        mask = jnp.pad(legal_mask(rules, game) & (game.to_move == 0), (0, -NUM_ACTIONS % _WORD)).reshape(-1, _WORD)
        return where(mask, np.uint32(1) << np.arange(_WORD, dtype=np.uint32), 0).sum(axis=1, dtype=jnp.uint32)

    words = jax.vmap(legal_words)(observations)
    counts = jnp.bitwise_count(words).sum(axis=1, dtype=jnp.int32)
    return _LegalMoves(observations, words, counts.cumsum() - counts, counts.cumsum())


@compiled
def _try_moves(rules: Rules, moves: _LegalMoves, first: Array, size: int) -> tuple[Array, Array, Array]:
    """The rows, actions and results of `size` of the batch's moves."""

    def try_move(entry: Array, row: Array) -> tuple[Array, Array, Array]:
        action = where(entry < moves.ends[-1], _nth_set_bit(moves.words[row], entry - moves.starts[row]), 0)
        after = apply_action(rules, recall(rules, moves.observations[row], 0), action)
        return row, action, where(entry < moves.ends[-1], observe(rules, after, 0), 0)

    # An entry's row is the number of games whose moves end at or before it.
    games_ending = jnp.zeros(size, jnp.int32).at[jnp.maximum(moves.ends - first, 0)].add(1, mode="drop")
    return jax.vmap(try_move)(first + jnp.arange(size, dtype=jnp.int32), games_ending.cumsum())


def _nth_set_bit(words: Array, index: Array) -> Array:
    """A search that keeps the lower or the upper bits: first word by word, and then by halves."""
    bits, position = words[0], jnp.int32(0)
    for word in words[1:]:
        bits, index, position = _narrow(bits, word, _WORD, index, position)
    for width in 16, 8, 4, 2, 1:
        bits, index, position = _narrow(bits & (1 << width) - 1, bits >> width, width, index, position)
    return position


def _narrow(lower: Array, upper: Array, width: int, index: Array, position: Array) -> tuple[Array, Array, Array]:
    in_lower = jnp.bitwise_count(lower).astype(jnp.int32)
    return choose(index < in_lower, (lower, index, position), (upper, index - in_lower, position + width))
