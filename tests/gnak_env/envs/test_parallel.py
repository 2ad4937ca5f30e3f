"""The PettingZoo environment that steps all the agents at once."""

import copy
import pickle

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from gnak_env import IllegalAction, Rules, env, gnak_gnak_v0, parallel_env
from tests.gnak_env.test_starts import BLANC_WINS, BOARD_ALONE


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_cycles": 5, "on_illegal": "forfeit", "dtype": "float32"},
        {"rules": Rules(max_rounds=1), "starts": [BOARD_ALONE, BLANC_WINS], "tally": True, "events": True},
    ],
)
def test_pettingzoo_accepts_it(options):
    parallel_api_test(parallel_env(**options), num_cycles=1000 if options else 200)
    with pytest.warns(UserWarning, match="forfeited"):  # this test of PettingZoo's ignores the masks
        parallel_seed_test(lambda: gnak_gnak_v0.parallel_env(**options | {"on_illegal": "forfeit"}))


def test_it_plays_the_active_agents_action_as_the_game_in_turns_does():
    table, parallel = env(rules=Rules(48, pawns=1)), parallel_env(rules=Rules(48, pawns=1))
    table.reset(seed=1)
    observations, infos = parallel.reset(seed=1)
    kept = []
    while parallel.agents:
        kept.append((infos, active := table.agent_selection))
        assert [agent for agent, each in observations.items() if each["action_mask"].any()] == [active]
        actions = {agent: each["action_mask"].argmax() for agent, each in observations.items()}
        table.step(actions[active])
        observations, rewards, terminations, _, infos = parallel.step(actions)
        np.testing.assert_equal(observations, {agent: table.observe(agent) for agent in table.agents})
        assert (rewards, terminations) == (table.rewards, table.terminations)
    assert sorted(rewards.values()) == [-1, -1, 1, 1]
    for earlier, active in [*kept, (infos, None)]:
        assert [info["active_agent"] for info in earlier.values()] == [active] * 4


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_bad_step_changes_nothing_and_a_copy_plays_on(duplicate):
    parallel = parallel_env(starts=[BLANC_WINS], tally=True)
    with pytest.raises(RuntimeError, match="reset"):
        parallel.step({})
    mask = parallel.reset(seed=0)[0]["blanc_0"]["action_mask"]
    for actions, words in [({"prune_0": 0}, "must map blanc_0"), ([0] * 4, "must map"), ({"blanc_0": 0}, "illegal")]:
        with pytest.raises(IllegalAction, match=words):
            parallel.step(actions)
    for each in (duplicate(parallel), parallel):
        assert each.step({"blanc_0": mask.argmax()})[1]["blanc_1"] == 1
        assert not each.agents


def test_its_starts_can_be_changed():
    parallel = parallel_env(starts=[BOARD_ALONE])
    parallel.starts = [BLANC_WINS]
    assert parallel.reset()[1]["prune_0"]["active_agent"] == "blanc_0"
    assert len(parallel.starts) == 1
