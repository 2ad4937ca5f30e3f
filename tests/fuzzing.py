"""Every input gives a valid game or a ValueError. With bounds checks on, a stray index would be an IndexError.

For a longer hunt: NUMBA_BOUNDSCHECK=1 FUZZ_EXAMPLES=5000 pytest tests/fuzzing.py
"""

import copy
import json
import os
from contextlib import suppress
from dataclasses import asdict

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from agents import load_policy, train
from agents.loading.rules_argument import parse_rules
from agents.training.settings import Settings
from gnak_env import (
    CARDS,
    SEATS,
    Game,
    GameBatch,
    Rules,
    TeamEnv,
    afterstates,
    env,
    move_results,
    observation_layout,
    read_records,
)
from gnak_env.formats.files import read_data
from tests.support import DATA, ROOT, random_play

fuzz = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 300)))

GAMES = [*random_play(2, every=12), *(game for game in random_play(3) if game.phase in ("split", "deal"))]
RUNNING = [game for game in GAMES if game.to_move]
POLICIES = [load_policy(name) for name in ("random", "greedy", "heuristic", "champion", "search:2")]

words = st.sampled_from(
    [*CARDS, *SEATS, "store", "entrant", "home1", "home4", "deal", "exchange", "play", "split", "over"]
)
huge = st.sampled_from([-1, 127, 128, 256, 2**31, 2**63, 2**64, -(2**63) - 1, 10**400])
scalars = words | st.integers(-5, 100) | huge | st.none() | st.booleans() | st.floats() | st.text(max_size=4)
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=6) | st.dictionaries(words, inner, max_size=4), max_leaves=8
)
odd_arrays = arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=3))
small_arrays = arrays.arrays(arrays.integer_dtypes() | arrays.unsigned_integer_dtypes(), 6, elements=st.integers(0, 3))
arguments = (
    values
    | odd_arrays
    | small_arrays.map(lambda array: array[::2])
    | small_arrays.map(lambda array: np.broadcast_to(array[0], 3))
)


def mutated(data, document):
    """A copy with up to three parts replaced or removed, at any depth."""
    document = copy.deepcopy(document)
    for _ in range(data.draw(st.integers(1, 3))):
        holder = document
        while holder:
            key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
            if isinstance(holder[key], dict | list) and holder[key] and data.draw(st.integers(0, 4)):
                holder = holder[key]
                continue
            if data.draw(st.booleans()):
                del holder[key]
            else:
                holder[key] = data.draw(words | st.integers(0, 71) | values)
            break
    return document


def assert_playable(game):
    for turn in range(30):
        if turn % 10 == 0:
            for seat in SEATS:
                sample = Game.from_position(game.resample(seat).to_position())
                assert np.array_equal(sample.observe(seat), game.observe(seat))
        if game.to_move is None:
            return
        action = POLICIES[2].act(game)
        assert game.describe(action)
        assert game.prompt() if turn == 20 else game.events(game.to_move).shape
        game.step(action)


def test_bounds_checks_are_on():
    assert numba.config.BOUNDSCHECK


@pytest.mark.parametrize("rules", [Rules(track_length=96, open_hands=True), Rules(48, gate_offset=8, idle_switch=True)])
def test_training_with_every_feature_group(rules, tmp_path):
    train(rules=rules, steps=3000, hidden=[8], lookahead=1, curve_games=2, curve_steps=3000, out=tmp_path)


@fuzz
@given(st.sampled_from(GAMES), st.data())
def test_positions(original, data):
    try:
        game = Game.from_position(mutated(data, original.to_position()))
    except ValueError:
        return
    assert_playable(game)


@fuzz
@given(st.data())
def test_records(tmp_path_factory, data):
    lines = (DATA / "records-v1.jsonl").read_text().splitlines()
    path = tmp_path_factory.getbasetemp() / "games.jsonl"
    path.write_text(json.dumps(mutated(data, json.loads(data.draw(st.sampled_from(lines))))))
    try:
        (record,) = read_records(path)
    except ValueError:
        return
    assert_playable(record.game_after(len(record.actions) // 2))


@fuzz
@given(st.data())
def test_settings(data):
    with suppress(ValueError):
        read = Settings.from_dict(mutated(data, json.loads(json.dumps(asdict(Settings.from_dict({}))))))
        assert Settings.from_dict(json.loads(json.dumps(asdict(read)))) == read


@fuzz
@given(
    st.sampled_from([DATA / "position-v1.json", ROOT / "settings/champion.toml"]),
    st.integers(0, 400),
    st.binary(max_size=4),
)
def test_damaged_files(tmp_path_factory, original, at, damage):
    text, path = original.read_bytes(), tmp_path_factory.getbasetemp() / f"damaged{original.suffix}"
    path.write_bytes(text[:at] + damage + text[at + 1 :])
    for read in (Game.from_file, lambda path: Settings.from_dict(read_data(path)), lambda path: parse_rules(str(path))):
        with suppress(ValueError):
            assert read(path)


@fuzz
@given(st.sampled_from(GAMES), arguments, arguments)
def test_calls_on_a_game(original, first, second):
    game = original.clone()
    calls = [
        game.step,
        game.describe,
        game.preview,
        game.observe,
        game.full_state,
        game.history,
        Game,
        Game.from_position,
    ]
    for call in (*calls, lambda seat: game.resample(seat, second), lambda seed: game.resample("rose", seed)):
        before = game.to_position()
        try:
            call(first)
        except ValueError:
            assert game.to_position() == before


@fuzz
@given(arguments, st.none() | arguments)
def test_calls_on_a_batch(first, second):
    batch = GameBatch(3, history=True)
    calls = [
        batch.step,
        batch.reset,
        batch.observe,
        batch.full_states,
        batch.events,
        batch.set_game,
        lambda *both: batch.reset(*both[::-1]),
    ]
    for call in (
        *calls,
        lambda one, _: batch.decision_seeds(one),
        lambda one, _: batch.game(one),
        lambda one, _: batch.reseed(one),
    ):
        before = batch.states.tobytes()
        try:
            call(first, second)
        except ValueError:
            assert batch.states.tobytes() == before


@pytest.mark.parametrize("make", [env, TeamEnv])
@settings(fuzz, max_examples=fuzz.max_examples // 3)
@given(arguments)
def test_calls_on_an_environment(make, argument):
    table = make()
    table.reset(seed=0)
    for call in (
        table.step,
        lambda seed: table.reset(seed=seed),
        lambda start: table.reset(options={"position": start}),
    ):
        before = table.game.to_position()
        try:
            call(argument)
        except ValueError:
            assert table.game.to_position() == before


@fuzz
@given(
    st.sampled_from(RUNNING),
    st.lists(st.tuples(st.integers(0, 160), st.integers(0, 5) | st.integers(-128, 127)), max_size=6),
)
def test_altered_observations(game, changes):
    observation = game.observe(game.to_move)
    for index, value in changes:
        observation[index] = value
    with suppress(ValueError):
        assert 0 <= POLICIES[3].value(observation[None])[0] <= 1
    try:
        legal = move_results(observation[None]).actions
    except ValueError:
        return
    assert len(legal)
    assert set(afterstates(observation[None]).actions) <= set(legal)
    mask = np.isin(np.arange(127), legal)
    for policy in POLICIES:
        try:
            action = policy(observation[None], mask[None])[0]
        except ValueError as error:
            if "was trained with" not in str(error):  # a change may name other rules
                raise
        else:
            assert action in legal


def test_a_seven_that_cannot_be_finished_is_refused():
    game = next(game for game in RUNNING if game.phase == "split")
    observation = game.observe(game.to_move)
    observation[observation_layout()["pawns"].slice] = 0
    with pytest.raises(ValueError, match="observation 0 is not that of a seat that is to move"):
        move_results(observation[None])
