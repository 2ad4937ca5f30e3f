"""A config library's list is a sequence and no `list`, and its mapping is no `dict`."""

from collections import UserDict, UserList

import numpy as np
import pytest

import agents
from agents.sb3 import TeamVecEnv
from gnak_env import Game, GameBatch, Record, Rules, read_starts

RULES = {"pawns": 1, "track_length": 48}
POSITION = {"to_move": "prune", "pawns": {"prune": [10], "blanc": [20]}, "hands": {"prune": ["A", "2"], "blanc": ["2"]}}


def as_config(value):
    if isinstance(value, dict):
        return UserDict({key: as_config(each) for key, each in value.items()})
    return UserList(map(as_config, value)) if isinstance(value, list) else value


def first_observations(options):
    env = TeamVecEnv(2, seed=0)
    env.set_options(options)
    return env.reset()


def compared(groups, against, partner, rules, starts):
    return agents.compare(groups, against, partner=partner, rules=rules, starts=starts, games=4, threads=1)["groups"]


CALLS = {
    "compare": (compared, {"a": ["greedy", "heuristic"]}, ["random", "greedy"], ["random"], RULES, [POSITION]),
    "position": (lambda position: Game.from_position(position).to_position(), POSITION | {"rules": RULES}),
    "starts": (lambda starts: read_starts(starts).sha256, [POSITION, {"seed": 1, "actions": [0], "rules": {}}]),
    "record": (lambda actions, players: Record(1, actions, Rules(), players).to_json(), [0], {"rose": "me"}),
    "batch": (lambda actions, games: GameBatch(3, seed=0).step(actions, games).lengths, [0, 1], [0, 2]),
    "features": (lambda groups: agents.feature_layout(groups).groups, ["board", "hand"]),
    "options for all": (first_observations, {"position": POSITION}),
    "options for each": (first_observations, [{"position": POSITION}, {}]),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_call_takes_a_configs_lists_and_mappings(name):
    call, *arguments = CALLS[name]
    np.testing.assert_equal(call(*map(as_config, arguments)), call(*arguments))
