"""The one loop that plays a network on from given states. Each seat decides from its own view."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from agents.policies.afterstate import AfterstatePolicy, win_chance
from agents.policies.base import in_parts
from agents.policies.shortlist import shortlist
from agents.policies.whole_turn import best_turns
from gnak_env.checks import check_integers
from gnak_env.engine import NUM_ACTIONS, Array, kernel, layout, observe, step
from gnak_env.engine.actions import write_mask
from gnak_env.engine.afterstates import BY_ACTION, CHOICES
from gnak_env.engine.loops import draw_decision_seeds, find_illegal
from gnak_env.engine.state import DEALING, NOBODY, NUM_SEATS, OVER, SPLITTING, team_of
from gnak_env.play.stopping import stop_if_cancelled
from gnak_env.results import list_turns

END_OF_HAND, NEXT_CHOICE = range(2)
"""Where a play-out stops: when the hand is over, or when the first mover next has a choice of turns."""
HORIZONS = {"choice": NEXT_CHOICE, "hand": END_OF_HAND}


class Shortcuts(NamedTuple):
    """Make a play-out cheaper and less noisy, for a little bias.

    Its result is the λ-return over the first mover's own choices. Other seats' values would add more noise than news,
    since they do not know its hand.
    """

    choices: int
    """It stops at so many of those choices."""
    decay: float = 0.65
    turns_per_card: int = 6
    """The policy scores only so many of the ways to play a 7 or a J."""


def play_out(
    policy: AfterstatePolicy, states: Array, actions: Array, chances: Array, until: int,
    opponents: Sequence[Any] = (), shortcuts: Shortcuts | None = None,
) -> None:  # fmt: skip
    """Take the actions and play on, which uses up the states. Two batch policies may hold the other team's seats.

    `chances` become the first mover's chances of winning, as the last seat to decide saw them. At the end of a hand
    that is free of the next deal's luck. Where no other decision comes, they stay as they were.
    """
    seats, deciders, moves = states["to_move"].copy(), np.full(len(states), NOBODY, np.int8), actions.astype(np.int64)
    length, is_open = (int(states[rule].max(initial=0)) for rule in ("track_length", "open_hands"))
    views = np.empty((len(states), layout.TRACK + length + layout.OPEN_SIZE * is_open), np.int8)
    logits, playing = np.full(len(states), np.nan), np.arange(len(states))
    on_the_way, choices = np.zeros(len(states)), np.zeros(len(states), np.int64)
    while len(playing := playing[: _step(states, playing, moves, seats, until, deciders, chances, views)]):
        stop_if_cancelled()
        logits[playing] = np.nan
        own = _ask_opponents(opponents, states, playing, seats, views, moves) if opponents else playing
        for games in in_parts(own, policy.rows_at_once):
            turns = list_turns(seen := views.take(games, axis=0), CHOICES)
            turns = shortlist(turns, shortcuts.turns_per_card) if shortcuts else turns
            scores = policy.logits(seen, turns) if len(turns.rows) else np.empty(0)
            best = best_turns(turns.rows, scores)
            moves[games], logits[games[turns.rows[best]]] = turns.actions_with(best), scores[best]
        if shortcuts:
            chose = playing[((deciders == seats) & ~np.isnan(logits))[playing]]
            on_the_way[chose] += (1 - shortcuts.decay) * shortcuts.decay ** choices[chose] * win_chance(logits[chose])
            choices[chose] += 1
            playing = playing[choices[playing] < shortcuts.choices]
        if until == NEXT_CHOICE:
            goes_on = (deciders != seats) | (views[:, layout.PHASE] == SPLITTING) | np.isnan(logits)
            playing = playing[goes_on[playing]]

    # A turn that was forced, or an opponent's, has no score yet. Only the last one needs it.
    for games in in_parts(np.flatnonzero((deciders != NOBODY) & np.isnan(logits)), policy.rows_at_once):
        turns = list_turns(seen := views.take(games, axis=0), BY_ACTION)
        scores = np.where(turns.actions == moves[games][turns.rows], policy.logits(seen, turns), -np.inf)
        logits[games] = scores[best_turns(turns.rows, scores)]
    for_decider, games = win_chance(logits), deciders != NOBODY
    chances[games] = np.where((deciders - seats) % 2 == 0, for_decider, 1 - for_decider)[games]
    if shortcuts:
        chances[:] = on_the_way + shortcuts.decay**choices * chances


def _ask_opponents(
    opponents: Sequence[Any], states: Array, playing: Array, seats: Array, views: Array, moves: Array
) -> Array:
    """Write the other team's moves, and return the games in which it is not to move."""
    places = (states["to_move"][playing] - seats[playing]) % NUM_SEATS
    # A view does not say which of the two sits where, so each world draws that.
    members = (places // 2 + (states["seed"][playing] & 1).astype(np.int64)) % 2
    for member, opponent in enumerate(opponents):
        if len(games := playing[(places % 2 == 1) & (members == member)]):
            masks, seeds = np.empty((len(games), NUM_ACTIONS), bool), np.empty(len(games), np.uint64)
            _write_masks(states, games, masks)
            draw_decision_seeds(games, states, seeds)
            answer = opponent.act_batch(views.take(games, axis=0), masks, seeds)
            moves[games] = check_integers(f"the actions of {opponent.name}", answer, len(games), np.int64)
            if find_illegal(0, len(games), games, moves[games], states) >= 0:
                raise ValueError(f"{opponent.name} chose an illegal action in a play-out")
    return playing[places % 2 == 0]


@kernel
def _write_masks(states: Array, games: Array, masks: Array) -> None:
    for row in range(len(games)):
        write_mask(states[games[row]], masks[row])


@kernel
def _step(
    states: Array, playing: Array, moves: Array, seats: Array, until: int, deciders: Array, chances: Array, views: Array
) -> int:
    """Scores the games that end. Moves those that go on to the front of `playing`, and returns their number."""
    kept = 0
    for row in range(len(playing)):
        index = playing[row]
        game = states[index]
        dealt = game.dealt
        step(game, moves[index])
        if game.phase == OVER:
            chances[index] = 0.5 if game.winner == NOBODY else game.winner == team_of(seats[index])
            deciders[index] = NOBODY
        elif until == NEXT_CHOICE or (game.phase != DEALING and game.dealt == dealt):
            observe(game, game.to_move, views[index])
            playing[kept], deciders[index] = index, game.to_move
            kept += 1
    return kept
