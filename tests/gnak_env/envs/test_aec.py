import copy
import pickle

import numpy as np
import pettingzoo
import pytest
from gymnasium.spaces import Discrete
from gymnasium.vector.utils import batch_differing_spaces
from pettingzoo.test import api_test, render_test, seed_test
from pettingzoo.test.state_test import state_test
from pettingzoo.utils import turn_based_aec_to_parallel

from gnak_env import ENV_VERSION, NUM_ACTIONS, Game, IllegalAction, Rules, env, gnak_gnak_v0, raw_env

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")  # advice on dict observations and the like
needs_the_registry = pytest.mark.skipif(not hasattr(pettingzoo, "register"), reason="`make lowest` has no registry")
POSITION = {"to_move": "rose", "pawns": {"rose": [40]}, "hands": {"rose": ["2"], "gris": ["K"]}}


def play_out(table):
    final = {}
    for agent in table.agent_iter():
        observation, reward, terminated, truncated, _ = table.last()
        if terminated or truncated:
            final[agent] = (reward, terminated, truncated)
            table.step(None)
        else:
            assert reward == 0
            legal = np.flatnonzero(observation["action_mask"])
            table.step(legal[int(observation["observation"].sum()) % len(legal)])
    return final


@pytest.mark.parametrize("rules", [Rules(), Rules(48, 2, True, max_rounds=2)])
def test_pettingzoo_accepts_the_api(rules):
    api_test(env(rules=rules), num_cycles=1000)


def test_pettingzoo_accepts_the_seeding_and_the_rendering():
    seed_test(env, num_cycles=200)
    render_test(env)


def test_pettingzoo_accepts_the_state():
    state_test(env(on_illegal="forfeit"), turn_based_aec_to_parallel(env()))  # it steps without masks


def test_a_forfeit_costs_the_whole_team():
    table = env(on_illegal="forfeit")
    table.reset(seed=0, options={"position": POSITION})
    earlier_info = table.last()[4]
    table.step(0)
    assert not earlier_info["illegal_action"]
    assert [info["illegal_action"] for info in table.infos.values()] == [False, False, True, False]
    assert {agent: end[0] for agent, end in play_out(table).items()} == {
        "prune_0": -1, "blanc_0": 1, "prune_1": -1, "blanc_1": 1,
    }  # fmt: skip


def test_masked_samples_are_those_of_a_plain_discrete_space():
    ours, plain = env().action_space("prune_0"), Discrete(NUM_ACTIONS)
    ours.seed(1)
    plain.seed(1)
    masks = (np.random.default_rng(0).random((300, NUM_ACTIONS)) < 0.02).astype(np.int8)
    assert ours == plain
    assert [ours.sample(mask) for mask in masks] == [plain.sample(mask) for mask in masks]


def test_the_action_space_is_batched_and_pickled_as_a_plain_one():
    space = env().action_space("prune_0")
    space.seed(1)
    twin = pickle.loads(pickle.dumps(space))
    assert type(twin) is Discrete
    assert [twin.sample() for _ in range(9)] == [space.sample() for _ in range(9)]
    assert batch_differing_spaces([space, space]).nvec.tolist() == [NUM_ACTIONS] * 2


@needs_the_registry
def test_the_registry_makes_it():
    assert isinstance(pettingzoo.make("aec", "gnak_gnak-v0", rules=Rules(64)).unwrapped, raw_env)


def test_the_versioned_module_has_the_current_version():
    assert gnak_gnak_v0.__name__.endswith(f"_v{ENV_VERSION}")
    assert (gnak_gnak_v0.env, gnak_gnak_v0.raw_env) == (env, raw_env)


@needs_the_registry
def test_the_registrys_max_cycles_truncates_each_game():
    table = pettingzoo.make("aec", "gnak_gnak_v0", max_cycles=5)
    for seed in range(2):
        table.reset(seed=seed)
        assert play_out(table) == dict.fromkeys(table.possible_agents, (0, False, True))
        assert table.game.to_position()["decisions"] == 20
    api_test(table)


def test_both_winners_get_1_and_both_losers_minus_1():
    table = env()
    table.reset(seed=1)
    final, winner = play_out(table), table.game.winner
    assert final == {agent: (1 if agent.startswith(winner) else -1, True, False) for agent in table.possible_agents}
    assert table.agents == []


def test_a_game_that_is_cut_off_is_truncated():
    table = env(rules=Rules(max_rounds=1))
    table.reset(seed=1)
    assert play_out(table) == dict.fromkeys(table.possible_agents, (0, False, True))


def test_a_reset_can_start_from_a_position_and_ignores_other_options():
    table = env()
    table.reset(seed=4, options={"position": POSITION, "other": 1})
    assert table.agent_selection == "prune_1"
    assert table.game.to_position() == Game.from_position(POSITION, seed=4).to_position()
    assert [table.observe(agent)["action_mask"].sum() for agent in table.agents] == [0, 0, 1, 0]
    assert np.array_equal(table.state(), table.game.full_state())


def test_resets_with_no_seed_follow_from_the_last_seed():
    def three_seeds():
        table = env()
        return [table.reset(seed=seed) or table.game.seed for seed in (7, None, None)]

    assert three_seeds() == three_seeds()
    assert len(set(three_seeds())) == 3


def test_mistakes_raise_and_change_nothing():
    table = env()
    for call in (table.last, table.state, table.agent_iter, lambda: table.step(0)):
        with pytest.raises(RuntimeError, match="reset"):
            call()
    table.reset(seed=0)
    before = table.game.to_position(), table.agent_selection
    with pytest.raises(IllegalAction, match="illegal"):
        table.step(30)
    with pytest.raises(ValueError, match="track_length=64"):
        table.reset(options={"position": {**POSITION, "rules": {"track_length": 64}}})
    with pytest.raises(ValueError, match="render_mode"):
        env(render_mode="video")
    with pytest.raises(ValueError, match="max_cycles"):
        env(max_cycles=0)
    assert (table.game.to_position(), table.agent_selection) == before


def test_the_text_rendering_shows_the_board_and_the_hands():
    table = env(render_mode="ansi")
    table.reset(seed=0, options={"position": POSITION})
    lines = table.render().splitlines()
    assert lines[0].endswith("rose to play")
    assert lines[3].split()[:6] == ["36", ".", ".", ".", ".", "r"]
    assert lines[-1].split() == ["gris", "store", "4", "home", "[....]", "hand", "K"]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda table: pickle.loads(pickle.dumps(table))])
def test_a_copy_keeps_the_game_in_progress(duplicate):
    table = env()
    table.reset(seed=2)
    for _ in range(77):
        table.step(table.game.legal_actions()[0])
    twin = duplicate(table)
    assert play_out(twin) == play_out(table)
    assert twin.game.to_position() == table.game.to_position()


def test_float_observations_and_states():
    table = env(dtype="float32")
    table.reset(seed=0)
    observation = table.last()[0]
    assert observation["observation"].dtype == table.state().dtype == np.float32
    assert table.observation_space(table.agent_selection).contains(observation)
