import random

import numpy as np
import pyspiel
import pytest

from agents import load_policy
from gnak_env import SEATS, Game, Rules
from gnak_env.openspiel import PolicyBot, state_of
from tests.support import position, running_games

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
