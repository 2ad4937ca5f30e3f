"""Each public call takes NumPy's numbers where it takes Python's, and gives the same."""

import json
import pickle
from dataclasses import asdict

import numpy as np
import pytest

import agents
import gnak_env
from agents.sb3 import TeamVecEnv
from gnak_env import Game, GameBatch, Record, Rules, TeamEnv, TeamVectorEnv, describe_rules
from gnak_env.openspiel import GnakGnakGame, PolicyBot, state_of
from gnak_env.render import render_rgb
from tests.support import running_games


def rules(n, flag):
    made = Rules(n(96), n(8), flag(True), n(127), n(2), flag(False), flag(True))
    return json.dumps(asdict(made)), describe_rules(made), str(GnakGnakGame({"pawns": n(2), "exchange": flag(False)}))


def game(n, flag):
    played = Game(n(127))
    for _ in range(30):
        played.step(n(played.legal_actions()[-1]))
    action = n(played.legal_actions()[0])
    texts = played.describe(action), played.describe(n(126)), json.dumps(asdict(played.preview(action)))
    return *texts, json.dumps(played.resample("rose", n(127)).to_position()), pickle.dumps(played)


def position(n, flag):
    fields = {"version": n(1), "to_move": "prune", "round": n(127), "decisions": n(127), "seed": n(127)}
    fields |= {"rules": {"track_length": n(96), "gate_offset": n(8), "idle_switch": flag(True)}}
    fields |= {"phase": "split", "steps_left": n(3), "shared": [n(95)], "seen": [n(4)], "played": {"prune": [n(7)]}}
    pawns = [95, 40] if n is int else np.array([95, 40], n)
    made = Game.from_position({**fields, "pawns": {"prune": pawns}, "hands": {"prune": [n(10)]}}, n(127))
    return json.dumps(made.to_position())


def record(n, flag):
    made = Record(n(127), [n(1)])
    return made.to_json(), str(made.game_after(n(1)))


def batch(n, flag):
    games = GameBatch(n(127), n(127), threads=n(127), restart=flag(False), history=flag(True))
    games.reseed(n(126))
    games.reset([n(0), n(126)], [n(127), n(1)])
    games.step([n(1)], [n(126)])
    games.set_game(n(125), games.game(n(126)))
    rows = np.array([3, 126], n)
    return games.observe([n(3)] * 2, rows), games.events(games=rows), games.decision_seeds(rows), games.full_states()


def pettingzoo(n, flag):
    table = gnak_env.env(max_cycles=n(127), events=flag(True))
    table.reset(seed=n(127))
    for _ in table.agent_iter(n(127)):
        table.step(n(table.game.legal_actions()[0]))
    return table.last()


def gymnasium(n, flag):
    single, vector = TeamEnv(events=flag(True)), TeamVectorEnv(n(127), threads=n(2), max_episode_steps=n(127))
    single.reset(seed=n(127))
    starts = vector.reset(seed=n(127)), vector.reset(seed=np.arange(127).astype(n))
    actions = vector.action_masks().argmax(axis=1).astype(n)
    return single.step(n(single.game.legal_actions()[0])), starts, vector.step(actions), json.dumps(vector.num_envs)


def stable_baselines(n, flag):
    env = TeamVecEnv(n(127), seed=n(127), threads=n(2), events=flag(True))
    first, seeds = env.reset(), json.dumps(env.seed(n(127)))
    step = env.step(env.action_masks().argmax(axis=1).astype(n))
    return first, seeds, step, env.get_attr("seat", n(126)), env.env_method("action_masks", indices=[n(126)])


def openspiel(n, flag):
    state = state_of(running_games(0, every=40)[1].resample("rose"), n(127))
    return state.history(), PolicyBot(agents.load_policy("random"), n(127)).step(state)


def pictures(n, flag):
    return render_rgb(Game(), size=n(127))


def policies(n, flag):
    games = GameBatch(2)
    search = agents.Search(agents.AfterstatePolicy(lambda views: views[:, 0] / 100), n(3), n(127))
    return (
        agents.load_policy("random", n(127)).act_batch(games.observations, games.masks, [n(127), n(1)]),
        search.rate(running_games(0, every=40)[1]),
    )


def matches(n, flag):
    options = {"rules": Rules(max_rounds=1), "batch_size": n(127), "threads": n(2)}
    match = agents.play_match("random", "greedy", n(127), n(127), **options)
    results = agents.evaluate("random", "greedy", games=n(127), seed=n(127), distinct_deals=flag(True), **options)
    json.dumps(results)
    return str(match), json.dumps([match.games, match.win_rate]), results["win_rate"]


CALLS = [rules, game, position, record, batch, pettingzoo, gymnasium, stable_baselines, openspiel, pictures]
CALLS += [policies, matches]


@pytest.mark.filterwarnings("error:overflow")
@pytest.mark.parametrize("call", CALLS)
def test_numpys_numbers_give_what_pythons_do(call):
    expected = call(int, bool)
    for kind in (np.int8, np.uint64):
        np.testing.assert_equal(call(kind, np.bool_), expected)
