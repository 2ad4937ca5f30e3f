"""The turns that a network must choose among, and its inputs for them."""

from typing import NamedTuple

import numpy as np

from agents.network.design import Design
from agents.training.between_hands import choices_and_ends
from gnak_env.engine import Array, run_in_slices
from gnak_env.results import Turns


class Listed(NamedTuple):
    turns: Turns  # without their afterstates, which are dear to join
    inputs: Array
    ends_hand: Array  # [turns]
    pawns: Array  # [turns, seat, pawn], with the mover first


def list_choices(
    design: Design, observations: Array, keeps_ends: Array, turns_per_card: int, threads: int = 1
) -> Listed:
    """A forced turn is left out, unless it ends a hand in a row that `keeps_ends`. Threads change no row."""

    def list_slice(first: int, last: int) -> tuple[Array, ...]:
        turns, ends = choices_and_ends(observations[first:last], keeps_ends[first:last], turns_per_card)
        inputs = design.encode(turns.afterstates)
        return turns.rows + first, turns.actions, turns.first_actions, inputs, ends, turns.afterstates["pawns"]

    slices = run_in_slices(list_slice, len(observations), threads)
    rows, actions, first_actions, *rest = slices[0] if threads == 1 else map(np.concatenate, zip(*slices, strict=True))
    return Listed(Turns(rows, actions, np.empty(0), first_actions), *rest)
