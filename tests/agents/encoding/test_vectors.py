"""Code that is compiled for 32 games side by side gives each of them what it gives one game."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.encoding.side_by_side import each_slot, in_tiles, side_by_side
from agents.network.gated.design import ALL_FEATURES, FeatureDesign
from gnak_env.engine import STATE, kernel
from gnak_env.engine.afterstates import DISTINCT
from gnak_env.jit.intrinsics import choose, compare_bytes, count_bits, look_up
from gnak_env.jit.vectors import SIDE_BY_SIDE
from gnak_env.results import list_turns
from tests.support import any_rules, running_games, seeds

TABLE = np.arange(-20, 20, dtype=np.int8).reshape(4, 10)


@kernel
def _calculate(game):
    a, b, seat = game.track_length, game.played[3, 12], game.dealer & 3
    return (
        a * b - a // 3 + (a < b) + 2 * (a >= 7) + 4 * (a != b),
        (a << seat | b >> 2) ^ min(a, b) & max(b, 5),
        choose(a & 1, game.pawns[seat, game.phase & 3], look_up(TABLE, (seat, b & 7))),
        compare_bytes(game.hands, 13, 13, a & 1) + count_bits(b & 127),
        choose(a / 8 + 0.5 * b > 3, 1, 0),
    )


@kernel
def _side_by_side(blocks, out):
    for row in range(0, len(out), SIDE_BY_SIDE):
        for column, slots in enumerate(_calculate(side_by_side(blocks[row // SIDE_BY_SIDE]))):
            for slot in range(min(SIDE_BY_SIDE, len(out) - row)):
                out[row + slot, column] = each_slot(slots)[slot]


@given(seeds, st.integers(1, 100))
def test_slots_calculate_as_single_numbers_do(seed, count):
    generator = np.random.default_rng(seed)
    states = generator.integers(-128, 128, count * STATE.itemsize, np.int8).view(STATE)
    states["hands"] &= 1
    _side_by_side(in_tiles(states), out := np.empty((count, 5), np.int64))
    assert list(map(tuple, out.tolist())) == [_calculate(state) for state in states]


@settings(max_examples=8)
@given(seeds, any_rules)
def test_an_afterstates_features_do_not_depend_on_the_others_in_its_slots(seed, rules):
    views = np.array([game.observe(game.to_move) for game in running_games(seed, rules, every=15)])
    afterstates, design = list_turns(views, DISTINCT).afterstates, FeatureDesign((2,), features=ALL_FEATURES)

    def listed(states):
        lists = design.encode(states)
        return [row[:length].tolist() for row, length in zip(lists, design.lengths(lists), strict=True)]

    assert listed(afterstates) == [listed(afterstates[row : row + 1])[0] for row in range(len(afterstates))]
