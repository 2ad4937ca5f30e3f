"""Pickled policies whose classes have moved or gone."""

import json
import pickle

import pytest
import torch

from agents import Search, as_module, load_policy
from gnak_env import Game, GameBatch, afterstates
from tests.gnak_env.envs.test_pickles import play
from tests.support import DATA, python

PLAY_ON = """
import json, pickle, sys
env = pickle.loads(pickle.dumps(pickle.load(open(sys.argv[1], "rb"))))
for _ in range(12):
    env.step(env.game.legal_actions()[0])
print(json.dumps(env.game.to_position()))
"""


def test_an_opponent_with_a_users_network_plays_on_in_a_fresh_process():
    run = python("-c", PLAY_ON, DATA / "99a58c6/own-network-env.pickle")
    assert run.returncode == 0, run.stderr
    expected = json.loads((DATA / "99a58c6/own-network-env.json").read_text())
    assert json.loads(run.stdout) == Game.from_position(expected).to_position()


@pytest.mark.parametrize("sample", ["players-v3", "players-v4"])
def test_each_seat_of_a_stored_environment_goes_on_with_the_state_that_it_had(sample):
    """Named, passed and per-seat players whose choices depend on their counts of calls. The named file is gone."""
    tables, expected = pickle.loads((DATA / f"{sample}.pickle").read_bytes())
    for name, table in tables.items():
        assert json.dumps(play(pickle.loads(pickle.dumps(table)))) == json.dumps(play(table)) == expected[name], name
        table.reset()
        play(table)
    assert [type(each).__name__ for each in tables["passed"].opponent] == ["CountingCalls", "Counting", "CountingCalls"]
    assert tables["named function"].opponent.sha256.startswith("f69383298886")


def test_a_network_and_a_search_of_the_first_release_rate_as_their_run_does():
    network, search = pickle.loads((DATA / "release/network-and-search.pickle").read_bytes())
    run, game = load_policy(DATA / "release/run-td"), Game(1, network.rules)
    for _ in range(10):
        game.step(game.legal_actions()[0])
    assert isinstance(search, Search)
    assert (network.rate(game), search.rate(game)) == (run.rate(game), Search(run, 2, seed=3).rate(game))


def test_a_stored_match_result_opens_whole():
    match = pickle.loads((DATA / "92e6ea4/match-result.pickle").read_bytes())
    assert (match.teams[0].name, match.wins, match.games) == ("greedy", 4, 4)
    assert match.replies == [{"replies": 0, "invalid_replies": 0, "moves_given_up": 0}] * 2


def test_a_stored_torch_module_gives_the_logits_of_its_run():
    stored, new = pickle.loads((DATA / "92e6ea4/dense-module.pickle").read_bytes()), as_module(DATA / "run-dense")
    turns = afterstates(GameBatch(8, rules=new.feature_layout.rules).observations)
    assert torch.equal(stored(rows := torch.tensor(turns.observations)), new(rows))
