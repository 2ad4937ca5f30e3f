"""Compiles the whole engine for the first `Game`, so that no later program pauses for a part of it.

A batch, and so a match or a training run, compiles only what it uses.
"""

from contextlib import suppress

import numpy as np

from gnak_env.batch import GameBatch
from gnak_env.engine import loops
from gnak_env.engine.board import plays_for
from gnak_env.engine.state import copy_of, partner_of
from gnak_env.formats.starts import find_random_moves
from gnak_env.game import Game, play_random_seats, seed_array, states_of
from gnak_env.history.tally import NO_ACTION, add_to_tallies, count_actions, count_replies, no_counts
from gnak_env.jit import threads
from gnak_env.jit.cache import cache_folder
from gnak_env.play.draws import draw_indices
from gnak_env.play.runner import ask_one
from gnak_env.render.raster import paste
from gnak_env.results import afterstates, move_results
from gnak_env.rules import SEATS

_is_due = True


def compile_engine_once() -> None:
    global _is_due
    if not _is_due:
        return
    _is_due = False
    folder = cache_folder(loops.__name__)
    if folder is not None and not (marker := folder / "complete").exists():
        _use_every_kernel()
        with suppress(OSError):
            marker.touch()


def _use_every_kernel() -> None:
    game = Game.from_position({"to_move": "prune", "pawns": {"prune": [1], "gris": [2]}, "hands": {"prune": ["J"]}})
    game.describe(game.legal_actions()[0])
    game.step(game.legal_actions()[0])
    Game.from_position(game.resample("rose").to_position()).events("rose")
    game.full_state("rose")
    for seat in ("rose", "gris"):  # one of them is not to move
        game.observe(seat)
    plays_for(states_of(game)[0], partner_of(0))
    batch = GameBatch(1, history=True)
    batch.step(batch.random_actions(), games=[0])
    batch.reset()
    started = GameBatch(1, starts=[batch.game(0)], tally=True)
    started.step(started.random_actions())
    count_actions(copy_of(started.states), started.random_actions(), no_counts(1)[0])
    count_replies(np.zeros(1, np.int64), started.random_actions(), 0, copy_of(started.states), no_counts(1))
    find_random_moves(np.zeros(1, np.int64), 0, copy_of(started.states), *np.empty((2, 1), np.int64))
    add_to_tallies(states_of(game), NO_ACTION, no_counts(1), no_counts(4), np.empty((24, 4), np.int32))
    batch.full_states()
    batch.events()
    batch.decision_seeds()
    threads.compile_waits()
    paste(pixels := np.zeros((1, 1), np.uint8), pixels, pixels, 0, 0)
    move_results(batch.observations)
    afterstates(batch.observations)
    play_random_seats(game := Game(), 1 << SEATS.index(str(game.to_move)))
    ask_one(lambda observations, masks: masks.argmax(axis=1), Game())
    draw_indices(seed_array(0), np.ones(1), 0)
    loops.next_seed_one(seed_array(0))
