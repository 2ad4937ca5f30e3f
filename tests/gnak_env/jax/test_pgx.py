"""`GnakGnak`, as Pgx's users and a search use it."""

import pickle
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pytest

from agents import jax_policy
from gnak_env import CARDS, NUM_ACTIONS, SEATS, Game, Record, Rules
from gnak_env.render.svg import render_svg
from tests.gnak_env.jax.support import (
    BATCH,
    ODD,
    USUAL,
    assert_shows,
    batched,
    both_rules,
    jax,
    keys,
    pgx,
    row_of,
    states_of,
    varied_games,
)
from tests.support import position

# isort: split
from pgx.experimental import auto_reset

from gnak_env.jax import GnakGnak, MultiAgentGnakGnak

ENV = GnakGnak()
step_all = batched(USUAL, "step")


def positions(states):
    return [GnakGnak(states._rules).to_game(row_of(states, row)).to_position() for row in range(BATCH)]


@pytest.mark.parametrize(
    "rules", [USUAL, pytest.param(Rules(48, 1, True, 200, 1, False, True), marks=pytest.mark.slow)]
)
def test_pgx_accepts_it(rules):
    pgx.api_test(GnakGnak(rules), 1, use_key=rules == USUAL)
    assert "gnak_gnak" not in pgx.available_envs()  # `pgx.make` could not make it


def test_auto_reset_goes_on_to_new_games_in_a_scan():
    env = GnakGnak(ODD)

    def advance(states, key):
        actions = NUM_ACTIONS - 1 - states.legal_action_mask[:, ::-1].argmax(axis=1)
        states = jax.vmap(auto_reset(env.step, env.init))(states, actions, jax.random.split(key, BATCH))
        return states, (actions, states)

    first = batched(ODD, "init")(keys(1))
    actions, states = jax.device_get(jax.lax.scan(advance, first, keys(2, 300))[1])
    assert states.truncated.any() and states.terminated.any()
    for row in range(4):
        ends = np.flatnonzero(states.terminated[:, row] | states.truncated[:, row])
        seed = env.to_game(row_of(states, (ends[0], row))).seed
        record = Record(seed, actions[ends[0] + 1 : ends[1] + 1, row], ODD)
        assert record.result == {1: "prune", -1: "blanc", 0: "cut off"}[states.rewards[ends[1], row, 0]]
        assert seed != env.to_game(row_of(first, row)).seed


@pytest.mark.parametrize("wrong", [None, -1, -NUM_ACTIONS, NUM_ACTIONS, 1000])
def test_an_illegal_action_loses_for_the_whole_team(wrong):
    games = [game if game.to_move else Game(row) for row, game in enumerate(varied_games(USUAL, 0))]
    before = states_of(games)
    actions = before.legal_action_mask.argmin(axis=1) if wrong is None else np.full(BATCH, wrong)
    after = step_all(before, actions.astype(np.int32))
    assert after.terminated.all() and after.legal_action_mask.all() and not after.truncated.any()
    np.testing.assert_array_equal(after.rewards, np.where(before.current_player[:, None] % 2 == [0, 1, 0, 1], -1, 1))

    later = step_all(after, before.legal_action_mask.argmax(axis=1).astype(np.int32))
    assert later.terminated.all() and not later.rewards.any()
    assert positions(later) == [game.to_position() for game in games]
    assert batched(USUAL, "resample")(later, later.current_player, keys(0)).legal_action_mask.all()

    # As `auto_reset` does to a state that has ended.
    revived = step_all(after.replace(terminated=before.truncated), actions.astype(np.int32))
    assert revived.terminated.all() and not revived.rewards.any() and positions(revived) == positions(after)


@pytest.mark.parametrize("wrong", [2**32, -(2**32), np.int64(2**32), np.uint8(255)])
def test_an_action_out_of_range_is_not_cut_down_to_a_legal_one(wrong):
    assert ENV.step(ENV.from_game(Game()), wrong).terminated


def test_a_subclass_shapes_the_rewards_and_ends_games_as_in_pgx():
    class Shaped(GnakGnak):
        def _init(self, key):
            return self.from_game(Game(5))

        def _step(self, state, action, key):
            after = super()._step(state, action, key)
            return after.replace(rewards=after.rewards + 7, truncated=after._step_count == 2)

    env = Shaped()
    first = env.step(start := env.init(keys(0)[0]), 0)
    assert env.to_game(first).seed == 5 and first.rewards.tolist() == [7] * 4 and not first.truncated
    assert sorted(env.step(start, 50).rewards.tolist()) == [-1, -1, 1, 1]
    last = env.step(first, first.legal_action_mask.argmax())
    assert last.truncated and last.legal_action_mask.all() and not last.terminated
    later = env.step(last, ENV.to_game(last).legal_actions()[0])
    assert not later.rewards.any() and later.observation.tolist() == last.observation.tolist()
    with pytest.raises(TypeError, match="_observe would never be called"):
        type("Mine", (GnakGnak,), {"_observe": lambda self, state, player_id: 0})


def test_it_traces_inside_shard_map_under_strict_rank_promotion():
    table, greedy, by_game = MultiAgentGnakGnak(), jax_policy("greedy"), jax.sharding.PartitionSpec("games")

    def advance(carry, key):
        states, keys = carry[0], jax.random.split(key, BATCH)
        scores = ENV.score_moves(lambda results, rows: results[:, 0], states)
        moves = ENV.move_results(states)
        states = jax.vmap(ENV.step)(states, scores.argmax(axis=1))
        states = jax.vmap(ENV.resample)(states, states.current_player, keys)
        shown = moves.by_action(moves.rows), jax.vmap(table.get_avail_actions)(states), jax.vmap(ENV.full_state)(states)
        return (states, greedy(key, states)), shown

    def play(keys):
        states = jax.vmap(ENV.init)(keys)
        guesses = jax.vmap(ENV.from_observation)(states.observation, keys)
        return [jax.lax.scan(advance, (each, each.current_player), keys)[0] for each in (states, guesses)]

    mesh = jax.sharding.Mesh(jax.devices()[:1], ("games",))
    with jax.numpy_rank_promotion("raise"):
        shapes = jax.eval_shape(jax.shard_map(play, mesh=mesh, in_specs=by_game, out_specs=by_game), keys(0))
    assert shapes[0][1].shape == (BATCH,)


@both_rules
def test_any_game_converts_and_comes_back(rules):
    games = varied_games(rules, 1)
    assert_shows(states_of(games), games)
    assert positions(states_of(games)) == [game.to_position() for game in games]


def test_a_stacked_deck_is_dealt_and_a_large_seed_decides_the_next_round():
    deck = {seat: CARDS[turn:] + CARDS[:turn] for turn, seat in enumerate(SEATS)}
    games = [position({}, {}, phase="deal", deck=deck, seed=2**64 - 1 - row) for row in range(BATCH)]
    states = states_of(games)
    for _ in range(80):
        actions = np.array([game.legal_actions()[-1] for game in games], np.int32)
        states = step_all(states, actions)
        for game, action in zip(games, actions, strict=True):
            game.step(action)
        assert_shows(states, games)
    assert min(each["round"] for each in positions(states)) > 1


def test_a_state_is_drawn_and_pickled():
    games = varied_games(USUAL, 2)
    states = pickle.loads(pickle.dumps(states_of(games)))
    assert row_of(states, 20).to_svg() == render_svg(Game.from_position(games[20].to_position()))
    assert len(ElementTree.fromstring(row_of(states, slice(5)).to_svg())) == 5


def test_a_seat_is_a_name_or_a_number():
    game = varied_games(USUAL, 3)[-1]
    state = ENV.from_game(game)
    for number, name in enumerate(SEATS):
        for seat in number, name, jax.numpy.int8(number):
            assert ENV.observe(state, seat).tolist() == game.observe(name).tolist()
    assert ENV.observe(state).tolist() == state.observation.tolist()


def test_a_traced_seat_counts_on_round_the_table_and_shows_no_other_hand():
    games, seats = varied_games(USUAL, 3), np.arange(BATCH, dtype=np.int32) - 8
    expected = [game.observe(SEATS[seat % 4]) for game, seat in zip(games, seats, strict=True)]
    np.testing.assert_array_equal(batched(USUAL, "observe")(states_of(games), seats), expected)


@both_rules
def test_resample_keeps_what_the_seat_knows_and_nothing_else(rules):
    resample, seats = batched(rules, "resample"), np.arange(BATCH, dtype=np.int32) % 4
    for seed in range(6):
        games = varied_games(rules, seed)
        guesses = resample(states_of(games), seats, keys(seed))
        twins = [game.resample(SEATS[seat], 7) for game, seat in zip(games, seats, strict=True)]
        assert positions(resample(states_of(twins), seats, keys(seed))) == positions(guesses)

        guessed = [*map(Game.from_position, positions(guesses))]
        assert_shows(guesses, guessed)
        for game, guess, seat in zip(games, guessed, seats, strict=True):
            old, new = game.to_position(), guess.to_position()
            assert guess.observe(SEATS[seat]).tolist() == game.observe(SEATS[seat]).tolist()
            assert (new["round"], new["decisions"], [*new["gifts"]]) == (
                old["round"],
                old["decisions"],
                [*old["gifts"]],
            )
            assert new["seed"] != old["seed"]
            cards = new["seen"] + [
                card for key in ("hands", "played", "deck") for seat in SEATS for card in new[key][seat]
            ]
            assert Counter(cards + [*new["gifts"].values()] * (game.phase == "exchange")) == dict.fromkeys(CARDS, 4)


@pytest.mark.parametrize("decisions", [3, 7], ids=["exchange", "play"])
def test_resample_draws_each_card_as_often_as_the_numpy_engine(decisions):
    game, seats = Game(5), np.ones(BATCH, np.int32)
    for _ in range(decisions):
        game.step(game.legal_actions()[-1])
    states = states_of([game] * BATCH)
    guesses = [batched(USUAL, "resample")(states, seats, keys(seed)) for seed in range(60)]
    ours = np.concatenate([batched(USUAL, "full_state")(guess, seats) for guess in guesses])
    theirs = np.array([game.resample("blanc", seed).full_state("blanc") for seed in range(len(ours))])
    error = np.sqrt((ours.var(axis=0) + theirs.var(axis=0)) / len(ours))
    assert (abs(ours.mean(axis=0) - theirs.mean(axis=0)) <= 4.5 * error).all()


def test_moves_that_do_not_fit_are_never_dropped_silently():
    rich = position({"prune": [5, 20, 40, 60], "blanc": [1, 2, 3], "gris": [7, 8, 9]}, {"prune": ["7", "J", "A"]})
    states, each = states_of([rich] * BATCH), len(rich.legal_actions())
    with pytest.raises(ValueError, match=f"{BATCH * each} legal moves, which do not fit in a size of 383"):
        ENV.move_results(states)

    moves = jax.jit(ENV.move_results)(states.observation)
    scores, fit = np.asarray(moves.by_action(moves.actions)), 383 // each
    assert (moves.overflow, moves.total, moves.is_complete.tolist().index(False)) == (True, BATCH * each, fit)
    assert (scores[:fit] == np.where(rich.action_mask(), np.arange(NUM_ACTIONS), -np.inf)).all()
    assert np.isnan(scores[fit:]).all()


def test_score_moves_scores_every_move_and_little_else():
    weights, calls = np.random.default_rng(0).integers(10, size=ENV.observation_shape), []

    def score(results, rows):
        jax.debug.callback(lambda rows: calls.append(len(rows)), rows)
        return results.astype(np.int32) @ weights + rows

    score_moves = jax.jit(lambda states: ENV.score_moves(score, states))
    for seed in range(5):
        states = states_of(varied_games(USUAL, seed))
        moves = ENV.move_results(states)
        calls.clear()
        scores = score_moves(states)
        np.testing.assert_array_equal(scores, moves.by_action(np.asarray(moves.observations) @ weights + moves.rows))
        jax.effects_barrier()
        assert moves.total <= sum(calls) < moves.total + BATCH


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda state: GnakGnak({"pawns": 1}), "rules must be a Rules object"),
        (lambda state: ENV.from_game(Game(0, ODD)), "the game has Rules.*but the environment has"),
        (lambda state: ENV.from_game(state), "takes a Game"),
        (lambda state: ENV.to_game(Game()), "takes a state of GnakGnak"),
        (lambda state: GnakGnak(ODD).step(state, 0), "the state has Rules.*but the environment has"),
        (lambda state: ENV.to_game(states_of([Game()] * 2)), "one game, not a batch"),
        (lambda state: ENV.step(state, 1.0), "must be one integer, not float64"),
        (lambda state: ENV.step(state, np.zeros(4, int)), r"of shape \(4,\)"),
        (lambda state: ENV.full_state(state, 4), "seat must be an integer from 0 to 3"),
        (lambda state: jax.jit(ENV.observe)(state, np.arange(4)), "a seat must be one integer"),
        (lambda state: ENV.resample(state, "pink", keys(0)[0]), "unknown seat 'pink'"),
        (lambda state: ENV.move_results(state), "takes a batch of observations of 233 entries"),
        (lambda state: ENV.move_results(state.observation[None], 0), "size must be an integer from 1"),
        (lambda state: ENV.move_results(states_of([Game(0, Rules(gate_offset=2))])), "the state has Rules"),
        (lambda state: ENV.move_results(Game(0, Rules(gate_offset=2)).observe("prune")[None]), "its gate_offset"),
        (lambda state: ENV.move_results(state.observation[None] / 76), "has been scaled"),
        (lambda state: ENV.from_observation(np.zeros(200), keys(0)[0]), "takes an observation of 233 entries"),
        (
            lambda state: ENV.score_moves(lambda results, rows: results, states_of([Game()] * BATCH)),
            "one number for each",
        ),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(ENV.from_game(Game()))


@pytest.mark.slow
def test_an_observation_is_enough_to_start_from():
    games = [game for game in varied_games(USUAL, 4) if game.to_move]
    for game, key in zip(games, keys(0), strict=False):
        state = ENV.from_observation(game.observe(game.to_move), key)
        assert ENV.to_game(state).observe("prune").tolist() == game.observe(game.to_move).tolist()
        assert (state.current_player, state.legal_action_mask.tolist()) == (0, game.action_mask().tolist())


@pytest.mark.slow
def test_64_bit_types_change_nothing():
    def play(key):
        def advance(state, key):
            state = ENV.step(state, ENV.score_moves(lambda results, _: results[:, 0], state.observation[None]).argmax())
            return state, ENV.full_state(ENV.resample(state, state.current_player, key))

        return jax.lax.scan(advance, ENV.init(key), keys(0, 100))[1]

    expected = play(jax.random.PRNGKey(0))
    jax.config.update("jax_enable_x64", True)
    try:
        np.testing.assert_array_equal(play(jax.random.PRNGKey(0)), expected)
    finally:
        jax.config.update("jax_enable_x64", False)
