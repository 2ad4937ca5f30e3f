"""Plays recorded games again, and writes what each seat saw."""

from typing import Any

import numpy as np

from gnak_env.engine.actions import NUM_ACTIONS, is_legal, write_mask
from gnak_env.engine.observation import observe, observe_all
from gnak_env.engine.state import NOBODY, Array, team_of
from gnak_env.engine.turn import start, step
from gnak_env.jit.compiler import kernel

_ZERO, _COMMA = ord("0"), ord(",")


@kernel
def read_actions(text: Array, actions: Array) -> bool:
    """From digits with a comma after each number. False if a number is not an action as JSON writes it."""
    number: Any = 0
    count = digits = 0
    is_valid = True
    for letter in text:
        is_comma = letter == _COMMA
        is_valid &= (digits > 0) if is_comma else (digits == 0) | (number > 0)
        actions[np.uint64(count)] = number
        count += is_comma
        number, digits = (0, 0) if is_comma else (10 * number + np.int64(letter) - _ZERO, digits + 1)
        is_valid &= number < NUM_ACTIONS
    return is_valid


@kernel
def start_each(states: Array, seeds: Array) -> None:
    for index in range(len(states)):
        start(states[index], seeds[index])


@kernel
def write_examples(
    states: Array,
    ends: Array,
    full_states: bool,
    observations: Array,
    masks: Array,
    actions: Array,
    seats: Array,
    outcomes: Array,
) -> bool:
    """Game i has the rows up to `ends[i]`, and is played on in `states[i]`. False if an action is illegal."""
    first = 0
    for index in range(len(states)):
        game = states[index]
        for row in range(first, ends[index]):
            if not is_legal(game, actions[row]):
                return False
            seats[row] = game.to_move
            if full_states:
                observe_all(game, game.to_move, observations[row])
            else:
                observe(game, game.to_move, observations[row])
            write_mask(game, masks[row])
            step(game, actions[row])
        for row in range(first, ends[index]):
            outcomes[row] = (game.winner != NOBODY) * (1 if team_of(seats[row]) == game.winner else -1)
        first = ends[index]
    return True
