"""The two engines play the same game, step for step."""

import functools
import json
import random
from dataclasses import asdict, replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import Phase, given, settings

from gnak_env import SEATS, Game, Rules, move_results
from gnak_env.engine.actions import SHARE, SWITCH
from gnak_env.engine.loops import refresh_one
from tests.gnak_env.engine.crowds import BOARDS, crowded
from tests.gnak_env.jax.support import (
    BATCH,
    ODD,
    USUAL,
    assert_shows,
    batched,
    jax,
    keys,
    row_of,
    states_of,
    varied_games,
)
from tests.support import DATA, any_rules, seeds

# isort: split
from gnak_env.jax import GnakGnak
from gnak_env.jax.convert import game_of, table_of
from gnak_env.jax.legal import legal_mask
from gnak_env.jax.state import BLANK
from gnak_env.jax.turn import step

# Every track length, and every value of each other option.
MANY_RULES = [
    Rules(length, 1 + n % 8, n % 2 == 0, (2, 200)[n % 3 > 0], 1 + n % 4, n % 5 > 1, n % 7 < 3)
    for n, length in enumerate(range(48, 97, 4))
]
each_rules = pytest.mark.parametrize(
    "rules",
    [USUAL, ODD, *(pytest.param(rules, marks=pytest.mark.slow) for rules in MANY_RULES)],
    ids=["usual", "odd", *(f"track of {rules.track_length}" for rules in MANY_RULES)],
)


@each_rules
def test_whole_games_are_equal(rules):
    env, generator = GnakGnak(rules), random.Random(0)
    states = batched(rules, "init")(keys(0))
    games = [Game(env.to_game(row_of(states, row)).seed, rules) for row in range(BATCH)]
    running = list(range(BATCH))
    while running:
        assert_shows(row_of(states, running), [games[row] for row in running])
        if generator.random() < 0.03:
            assert_the_hidden_cards_are_equal(states, games, generator)
        running, actions = [row for row in running if games[row].to_move], np.zeros(BATCH, np.int32)
        for row in running:
            actions[row] = generator.choice(games[row].legal_actions())
            games[row].step(actions[row])
        states = batched(rules, "step")(states, actions)
    assert not np.any(states.rewards)  # they come once
    assert [env.to_game(row_of(states, row)).to_position() for row in range(BATCH)] == [*map(Game.to_position, games)]
    assert {game.winner for game in games} >= ({None} if rules.max_rounds < 4 else {"prune", "blanc"})


def assert_the_hidden_cards_are_equal(states, games, generator):
    seats = np.array([generator.randrange(4) for _ in games], np.int32)
    expected = [game.full_state(SEATS[seat]) for game, seat in zip(games, seats, strict=True)]
    np.testing.assert_array_equal(batched(games[0].rules, "full_state")(states, seats), expected)


@each_rules
def test_move_results_are_equal(rules):
    for seed in range(30):
        games = varied_games(rules, seed)
        running = np.array([row for row, game in enumerate(games) if game.to_move])
        expected = move_results([games[row].observe(games[row].to_move) for row in running])
        moves, count = jax.device_get(GnakGnak(rules).move_results(states_of(games))), len(expected.rows)
        assert (moves.total, moves.overflow, moves.is_complete.all()) == (count, False, True)
        assert moves.rows.tolist() == [*running[expected.rows], *[BATCH] * (len(moves.rows) - count)]
        np.testing.assert_array_equal(moves.actions[:count], expected.actions)
        np.testing.assert_array_equal(moves.observations[:count], expected.observations)


# The tests below give the rule files their options as data, so that one compiled program serves every Rules.


@jax.jit
def step_under(options, table, action):
    table = step(SimpleNamespace(**options), table, action)
    return table, legal_mask(SimpleNamespace(**options), table)


@jax.jit
def masks_under(options, boards):
    return jax.vmap(lambda board: legal_mask(SimpleNamespace(**options), BLANK._replace(**board)))(boards)


options_of = functools.cache(lambda rules: jax.device_put(asdict(rules)))


def step_both(game, table, action):
    game.step(action)
    table, mask = step_under(options_of(game.rules), table, action)
    assert np.flatnonzero(np.asarray(mask)).tolist() == game.legal_actions()
    np.testing.assert_array_equal(table.pawns, game._states["pawns"][0])
    return table


@settings(phases=[Phase.generate])  # a seed does not shrink to a simpler game
@given(seeds, any_rules)
def test_games_are_equal_under_any_rules(seed, rules):
    game, generator = Game(seed, replace(rules, max_rounds=min(rules.max_rounds, 6))), random.Random(seed)
    table = table_of(game)
    while game.to_move:
        table = step_both(game, table, generator.choice(game.legal_actions()))
    assert game_of(game.rules, table).to_position() == game.to_position()


def test_every_turn_of_the_listed_cases_is_equal():
    """`tests/gnak_env/engine/test_turns.py` holds the NumPy engine to the outcomes that they list."""

    def try_all(game, table):
        for action in game.legal_actions():
            after = game.clone()
            table_after = step_both(after, table, action)
            if after.phase == "split":
                try_all(after, table_after)
            else:
                assert game_of(game.rules, table_after).to_position() == after.to_position()

    for line in (DATA / "turns.jsonl").read_text().splitlines():
        game = Game.from_position(json.loads(line)["position"])
        table = table_of(game)
        mask = masks_under(options_of(game.rules), jax.tree.map(lambda field: field[None], table._asdict()))[0]
        assert np.flatnonzero(mask).tolist() == game.legal_actions()
        try_all(game, table)


@pytest.mark.parametrize("count", [300, pytest.param(10_000, marks=pytest.mark.slow)])
def test_crowded_endgames_with_a_7_are_equal_on_every_board(count):
    generator = np.random.default_rng(1)
    for rules in BOARDS:
        states = crowded(rules, 10 * count, generator)[:count]
        for row in range(count):
            refresh_one(states[row : row + 1])
        names = "pawns", "entrant", "shared", "phase", "steps_left"
        masks = masks_under(
            options_of(rules), {name: states[name].astype(getattr(BLANK, name).dtype) for name in names}
        )
        expected = np.unpackbits(states["legal"].copy().view(np.uint8), axis=1, bitorder="little")
        np.testing.assert_array_equal(np.asarray(masks)[:, SHARE:SWITCH], expected[:, SHARE:SWITCH])
