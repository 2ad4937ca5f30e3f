"""The rules, as compiled kernels over NumPy records.

The names below are for writing compiled policies, as docs/environment.md describes. Kernels check
nothing: give them only states from `recall`, and only legal actions.
"""

from gnak_env.engine.actions import NUM_ACTIONS, count_legal, nth_legal
from gnak_env.engine.chance import draw, draw_below, draw_game_seed
from gnak_env.engine.knowledge import count_unseen, guess_hidden_cards, partner_holds_gift, recall
from gnak_env.engine.legal import find_legal_actions
from gnak_env.engine.observation import observe
from gnak_env.engine.state import STATE, Array, State
from gnak_env.engine.turn import apply_action, step, trace
from gnak_env.jit.compiler import inline_kernel, kernel, vector_kernel
from gnak_env.jit.intrinsics import copy_record, scratch_copy
from gnak_env.jit.threads import run_in_slices

__all__ = [
    "NUM_ACTIONS",
    "STATE",
    "Array",
    "State",
    "apply_action",
    "copy_record",
    "count_legal",
    "count_unseen",
    "draw",
    "draw_below",
    "draw_game_seed",
    "find_legal_actions",
    "guess_hidden_cards",
    "inline_kernel",
    "kernel",
    "nth_legal",
    "observe",
    "partner_holds_gift",
    "recall",
    "run_in_slices",
    "scratch_copy",
    "step",
    "trace",
    "vector_kernel",
]
