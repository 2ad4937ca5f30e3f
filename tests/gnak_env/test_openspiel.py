import copy
import gc
import pickle
import random

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms.generate_playthrough import playthrough
from open_spiel.python.bots.uniform_random import UniformRandomBot
from open_spiel.python.observation import make_observation

from agents import load_policy
from gnak_env import SEATS, Game, Rules, move_results
from gnak_env.openspiel import PolicyBot, state_of
from gnak_env.play.runner import ask_one
from tests.support import DATA, position, running_games

OPTIONS = [
    {"max_rounds": 2},
    {"pawns": 1, "exchange": False, "max_rounds": 3},
    {"open_hands": True, "max_rounds": 1, "track_length": 48},
]


def random_states(options, seed):
    state, generator = pyspiel.load_game("python_gnak_gnak", options).new_initial_state(), random.Random(seed)
    while not state.is_terminal():
        yield state
        state.apply_action(generator.choice(state.legal_actions()))
    yield state


@pytest.mark.parametrize("options", OPTIONS)
def test_openspiels_own_test_passes_with_serialisation(options):
    pyspiel.random_sim_test(pyspiel.load_game("python_gnak_gnak", options), num_sims=2, serialize=True, verbose=False)


def test_the_chance_nodes_deal_one_deck_a_round_and_are_the_hands():
    cards = []
    for state in random_states({"max_rounds": 1}, 0):
        if state.is_chance_node() and state.history():
            assert dict(state.chance_outcomes()) == pytest.approx(
                {
                    card: (4 - drawn.count(card)) / (52 - len(drawn))
                    for card in range(13)
                    if (drawn := chance_actions(state)[1:]).count(card) < 4
                }
            )
        elif not state.is_chance_node() and state.game.phase == "exchange" and not cards:
            cards = chance_actions(state)[1:]
            assert (
                state.game.observe("blanc")[40:53].tolist()
                == np.bincount(np.array_split(cards, 4)[1], minlength=13).tolist()
            )
    assert sorted(chance_actions(state)[1:]) == sorted([*range(13)] * 4)


def chance_actions(state):
    return [each.action for each in state.full_history() if each.player == pyspiel.PlayerId.CHANCE]


@pytest.mark.parametrize("options", OPTIONS)
def test_a_resampled_state_looks_the_same_and_is_rebuilt_from_its_own_history(options):
    others = 0
    for number, state in enumerate(random_states(options, 1)):
        if number % 3 or state.is_chance_node():
            continue
        player = number % 4
        sample = state.resample_from_infostate(player, pyspiel.UniformProbabilitySampler(number, 0, 1))
        assert sample.information_state_string(player) == state.information_state_string(player)
        assert sample.observation_tensor(player) == state.game.observe(SEATS[player]).tolist()
        rebuilt = state.get_game().new_initial_state()
        for action in sample.history():
            rebuilt.apply_action(action)
        assert str(rebuilt) == str(sample)
        others += str(sample) != str(state)
    assert bool(others) != options.get("open_hands", False)


def test_one_of_our_games_becomes_a_state():
    for game in running_games(2, Rules(pawns=3), every=70):
        state = state_of(game)
        assert [state.information_state_string(player) for player in range(4)] == [*map(game.information_state, SEATS)]
        assert state.legal_actions() == game.legal_actions()
    assert state_of(Game(1)).current_player() == SEATS.index(Game(1).to_move)
    with pytest.raises(ValueError, match="from a position"):
        state_of(position({}, {"prune": ["A"]}))


def test_our_policies_sit_in_an_openspiel_game():
    game = pyspiel.load_game("python_gnak_gnak")
    bots = [PolicyBot(load_policy(name)) for name in ("random", "champion") * 2]
    assert [pyspiel.evaluate_bots(game.new_initial_state(), bots, seed) for seed in range(2)] == [[-1, 1, -1, 1]] * 2


def first_choices(bot, state):
    choices = []
    for _ in range(24):
        bot.restart()
        choices.append(bot.step(state))
    return choices


def test_a_random_bot_draws_again_in_each_game_as_openspiels_does_and_repeats_from_its_seed():
    state, policy = state_of(Game(0)), load_policy("random")
    theirs = UniformRandomBot(state.current_player(), np.random.RandomState(0))
    ours, again, other = (first_choices(PolicyBot(policy, seed), state) for seed in (0, 0, 1))
    assert set(ours) == set(first_choices(theirs, state)) == {0, 1}
    assert ours == again != other


def test_new_random_bots_draw_differently_on_different_cards():
    games = [Game(seed) for seed in range(40)]
    for game in games:
        game.step(0)
    alike = [game for game in games if len(game.legal_actions()) == 4]
    assert (
        len({game.legal_actions().index(PolicyBot(load_policy("random")).step(state_of(game))) for game in alike}) == 4
    )


class CountsItsDecisions:
    def initial_memory(self, count):
        return np.zeros(count, np.int64)

    def act_with_memory(self, observations, masks, events, memory):
        legal = np.flatnonzero(masks[0])
        return legal[memory % len(legal)], memory + 1


def test_a_bot_remembers_the_history_of_any_state_that_it_is_asked_about():
    games, bot = running_games(3, Rules(max_rounds=2), every=3), PolicyBot(CountsItsDecisions())
    for game in [*games, games[-1], *games[::-5]]:
        assert bot.step(state_of(game)) == ask_one(CountsItsDecisions(), game)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_copy_of_a_game_or_a_state_keeps_its_rules(duplicate):
    game = duplicate(pyspiel.load_game("python_gnak_gnak", {"pawns": 2, "track_length": 48}))
    gc.collect()
    state = game.new_initial_state().child(1).child(0).child(5)
    for each in (state, duplicate(state)):
        assert each.game.rules == each.get_game().rules == game.rules == Rules(48, pawns=2)
        assert str(each.child(3)) == str(state.child(3))
        assert len(each.observation_tensor(0)) == game.observation_tensor_size() == 209


def test_a_released_pickle_of_a_game_and_a_state_plays_on():
    game, state = pickle.loads((DATA / "release/openspiel.pickle").read_bytes())
    rebuilt = game.new_initial_state()
    for action in state.history():
        rebuilt.apply_action(action)
    for _ in range(30):
        assert str(state) == str(rebuilt)
        state, rebuilt = (each.child(each.legal_actions()[0]) for each in (state, rebuilt))
    assert state.game.rules == Rules(pawns=2)


def test_an_observer_that_we_lack_is_none_and_a_playthrough_is_written():
    game = pyspiel.load_game("python_gnak_gnak")
    for public, private in ((True, "NONE"), (False, "SINGLE_PLAYER"), (True, "ALL_PLAYERS")):
        kind = pyspiel.IIGObservationType(public, False, getattr(pyspiel.PrivateInfoType, private))
        assert make_observation(game, kind) is None
    assert game.make_observer({}) is not None
    text = playthrough("python_gnak_gnak(max_rounds=1)", None, seed=0)
    assert "InformationStateString(3)" in text
    assert text.splitlines()[-1] == "Returns() = [0, 0, 0, 0]"


@pytest.mark.parametrize("options", OPTIONS)
def test_the_child_of_a_move_that_leads_to_a_deal_shows_the_move_and_no_new_card(options):
    kinds = set()
    for state in random_states(options, 2):
        if not state.is_player_node() or not state.child(state.legal_actions()[0]).is_chance_node():
            continue
        player, seat = state.current_player(), state.game.to_move
        results = move_results(state.game.observe(seat)[None])
        for action, result in zip(results.actions, results.observations, strict=True):
            if (child := state.child(action)).is_chance_node():
                kinds.add(state.game.phase)
                assert child.observation_tensor(player) == result.tolist()
                assert state.game.phase == "deal" or str(child).split("\nto draw")[0] != str(state)
                before, now = state.game.history(seat), child.game.history(seat)
                assert now[len(before)].seat == seat
                assert child.information_state_string(player - 1 & 3) != state.information_state_string(player - 1 & 3)
                while child.is_chance_node():
                    assert child.game.history(seat) == now
                    child.apply_action(child.legal_actions()[0])
                assert child.game.history(seat)[: len(now)] == now
    assert {"deal", "play"} <= kinds
