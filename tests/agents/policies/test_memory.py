"""Policies with memory, and what a policy can learn through its own state."""

import gc
import importlib
import pickle
import random
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents import evaluate, load_policy, play_match
from agents.evaluation.failure import PolicyFailure
from gnak_env import SEATS, Game, Rules, TeamEnv, TeamVectorEnv, read_records
from gnak_env.engine import STATE
from gnak_env.play.runner import ask_one
from tests.support import any_rules, running_games, seeds

# Each move depends on all that the seat has seen, and on how often it has decided.
REMEMBERING = """
import numpy as np

class Remembering:
    is_stateless = True

    def initial_memory(self, count):
        return np.zeros(count, np.int64), np.zeros((count, 1), np.int16)

    def act_with_memory(self, observations, masks, events, memory):
        digest = (31 * memory[0] + (events * np.arange(1, events.shape[2] + 1)).sum(axis=(1, 2))) % 1_000_003
        choice = (digest + memory[1][:, 0]) % masks.sum(axis=1)
        return (masks.cumsum(axis=1) > choice[:, None]).argmax(axis=1), (digest, memory[1] + 1)
"""
exec(REMEMBERING, defined := {})
Remembering, SHORT = defined["Remembering"], Rules(max_rounds=2)


def assert_played_from_memory(seed, actions, seats, rules=SHORT):
    """A plain loop, with a memory for each of these seats."""
    policy, game = Remembering(), Game(seed, rules)
    memories = {seat: policy.initial_memory(1) for seat in seats}
    for action in actions:
        if (seat := game.to_move) in seats:
            views = (view[None] for view in (game.observe(seat), game.action_mask(), game.events(seat)))
            (chosen,), memories[seat] = policy.act_with_memory(*views, memories[seat])
            assert chosen == action
        game.step(action)
    assert all(memory[1][0, 0] > 5 for memory in memories.values())


@pytest.mark.parametrize("options", [{}, {"batch_size": 2, "threads": 2}])
@pytest.mark.parametrize("policy", [Remembering(), "mine.py:Remembering"])
def test_each_seat_of_each_game_of_a_match_has_its_own_memory(tmp_path, monkeypatch, policy, options):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(REMEMBERING.replace("True", "False"))
    evaluate(policy, (policy, "greedy"), games=6, rules=SHORT, record="games.jsonl", **options)
    for record in read_records("games.jsonl"):
        assert_played_from_memory(record.seed, record.actions, [s for s in SEATS if record.players[s] != "greedy"])


def test_memory_works_in_the_environments_through_restarts_and_copies():
    players = {"opponent": Remembering(), "partner": Remembering(), "rules": SHORT}
    players["opponent"].is_stateless = False
    single, vector = TeamEnv(**players), TeamVectorEnv(1, autoreset_mode="SameStep", **players)
    observation, observations = single.reset(seed=4)[0], vector.reset(seed=[4])[0]
    for step in range(150):
        assert np.array_equal(observation, observations[0])
        if step == 10:
            single.set_players(single.opponent, single.partner)
        action = single.game.legal_actions()[0]
        (observation, _, *ended, _), observations = single.step(action), vector.step([action])[0]
        if any(ended):
            assert_played_from_memory(single.game.seed, single.game._actions, ["blanc", "rose", "gris"])
            observation = single.reset()[0]


def test_act_rebuilds_the_memory_from_the_game(tmp_path):
    (tmp_path / "mine.py").write_text(REMEMBERING)
    policy, game, actions = load_policy(f"{tmp_path}/mine.py:Remembering"), Game(2, Rules(max_rounds=1)), []
    while game.to_move:
        game = pickle.loads(pickle.dumps(game))
        actions.append(policy.act(game))
        game.step(actions[-1])
    assert_played_from_memory(2, actions, SEATS, game.rules)


@settings(max_examples=25)
@given(seeds, any_rules, st.integers(0, 40))
def test_a_resampled_game_shows_a_memory_all_that_the_true_game_does(seed, rules, skipped):
    class Noting(Remembering):
        def act_with_memory(self, *views):
            shown[-1].append(b"".join(view.tobytes() for view in views[:3]))
            return super().act_with_memory(*views)

    games, generator = running_games(seed, replace(rules, max_rounds=2)), random.Random(seed)
    game = Game.from_position(games[skipped % len(games)].to_position()) if skipped % 2 else games[0]
    for _ in range(generator.randrange(150)):
        (after := game.clone()).step(generator.choice(game.legal_actions()))
        game = after if after.to_move else game
    shown = []
    for each in (game, pickle.loads(pickle.dumps(game.resample(game.to_move, 1)))):
        shown.append([])
        ask_one(Noting(), each)
    assert shown[0] == shown[1]


def test_a_policy_with_memory_keeps_it_inside_another_policy(tmp_path):
    (tmp_path / "mine.py").write_text(REMEMBERING)
    inner, rules = load_policy(f"{tmp_path}/mine.py:Remembering"), Rules(max_rounds=1)

    class Outer:
        def act(self, game):
            other = game.clone()  # a search asks about other seats too, whose earlier cards it cannot know
            other.step(game.legal_actions()[0])
            assert other.to_move is None or inner.act(other) in other.legal_actions()
            return inner.act(game)

    evaluate(Outer(), "greedy", games=2, rules=rules, record=tmp_path / "games.jsonl")
    for record in read_records(tmp_path / "games.jsonl"):
        assert_played_from_memory(
            record.seed, record.actions, [s for s in SEATS if record.players[s] == "Outer"], rules
        )


@pytest.mark.parametrize("algo", ["td", "ppo"])
def test_memory_works_as_an_opponent_and_a_partner_in_training(gnak, algo):
    counting = "\n        open('longest', 'a').write(f'{memory[1].max()} ')\n        digest ="
    Path("mine.py").write_text(REMEMBERING.replace("\n        digest =", counting))
    players = ["--opponent", "mine.py:Remembering+greedy", "--partner", "mine.py:Remembering"]
    assert gnak("train", "--algo", algo, "--steps", 1000, "--set", "hidden=[8]", "--set", "games=4", *players)[0] == 0
    assert max(map(int, Path("longest").read_text().split())) > 64  # it outlasts PPO's rollouts


class NeedsMemory:
    """Plays as greedy does once it has counted three decisions of its own, and until then at random."""

    def __init__(self, keeps):
        self.keeps, self.greedy = keeps, load_policy("greedy")

    def initial_memory(self, count):
        return np.zeros(count)

    def act_with_memory(self, observations, masks, events, memory):
        return np.where(memory > 2, self.greedy(observations, masks), masks.argmax(axis=1)), (memory + 1) * self.keeps


def test_a_policy_that_needs_its_memory_wins_only_with_it():
    assert play_match(NeedsMemory(keeps=False), "greedy", 100).interval[1] < 0.2
    assert play_match(NeedsMemory(keeps=True), "greedy", 100).interval[1] > 0.5


@pytest.mark.parametrize(
    ("initial", "answer", "cause"),
    [
        (lambda count: np.zeros(1), lambda actions, memory: (actions, memory), "initial_memory"),
        (np.zeros, lambda actions, memory: actions, r"must return \(actions, memory\)"),
        (np.zeros, lambda actions, memory: (actions, memory[:, None]), "keep the shape"),
        (lambda count: np.zeros(count, int), lambda actions, memory: (actions, memory + 0.5), "would round"),
    ],
)
def test_a_bad_memory_is_named(initial, answer, cause):
    class Bad:
        initial_memory = staticmethod(initial)

        def act_with_memory(self, observations, masks, events, memory):
            return answer(masks.argmax(axis=1), memory)

    with pytest.raises(PolicyFailure, match=cause):
        play_match(Bad(), "greedy", 4)


@pytest.mark.parametrize("library", ["numpy", "torch"])
@pytest.mark.parametrize(
    ("began", "returned", "value", "is_kept"),
    [
        ("int8", "int64", 200, False),
        ("int8", "uint8", 200, False),
        ("bool", "int64", 2, False),
        ("float32", "float64", 0.1, False),
        ("float32", "int64", 2**24 + 1, False),
        ("int32", "float32", np.nan, False),
        ("int8", "int64", -100, True),
        ("float32", "float64", np.nan, True),
    ],
)
def test_a_memory_comes_back_as_it_was_returned_or_is_refused(library, began, returned, value, is_kept):
    arrays, handed = importlib.import_module(library), []

    class Storing:
        def initial_memory(self, count):
            return arrays.zeros(count, dtype=getattr(arrays, began))

        def act_with_memory(self, observations, masks, events, memory):
            handed.append(memory.tolist()[0])
            return masks.argmax(axis=1), arrays.full((len(masks),), value, dtype=getattr(arrays, returned))

    with nullcontext() if is_kept else pytest.raises(ValueError, match=f"began as .*{began}.* would become"):
        ask_one(Storing(), running_games(0, SHORT)[20])
    np.testing.assert_equal(handed[-1], value if is_kept else 0)


def reachable(root):
    found, pending = {}, [root]
    while pending:
        if id(each := pending.pop()) not in found and not isinstance(each, type) and not hasattr(each, "__globals__"):
            found[id(each)] = each
            pending += [each.base] if isinstance(each, np.ndarray) else [] if callable(each) else gc.get_referents(each)
    return found.values()


def test_a_policy_that_tries_to_look_finds_nothing_that_depends_on_a_hidden_card():
    """In two games that differ only in hidden cards, all the bytes that it can reach must be the same."""

    class Spy:
        def act(self, game):
            arrays = [each for each in reachable(game) if isinstance(each, np.ndarray)]
            assert any(each.dtype == STATE for each in arrays)
            loot.append([pickle.dumps(game), *sorted(each.tobytes() for each in arrays if each.dtype != np.uint8)])
            return game.legal_actions()[0]

    def peeking(observations, masks):
        loot.append([each.tobytes() for each in reachable((observations, masks)) if isinstance(each, np.ndarray)])
        return masks.argmax(axis=1)

    for spy in (Spy(), peeking):
        finds = []
        for hidden in (["2", "3"], ["Q", "K"]):
            hands = {"blanc": ["A", "5"], "prune": hidden, "rose": ["6", "8"], "gris": ["9", "10"]}
            start = {"position": {"phase": "exchange", "to_move": "prune", "dealer": "gris", "hands": hands}}
            loot = []
            env = TeamVectorEnv(2, opponent=spy)
            env.reset(seed=[1, 1], options=start)
            finds.append(loot := [])
            env.step(env.action_masks().argmax(axis=1))
        assert finds[0] == finds[1] != []
