"""Who is asked for a seat's move: a batch policy itself, and an agent that takes games fresh for each game."""

import copy
import gc
import threading
import weakref
from collections import UserList
from functools import lru_cache, partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from agents import AfterstatePolicy, PerSeat, compare, evaluate, load_policy, play_match
from agents.evaluation.failure import PolicyFailure
from gnak_env import SEATS, Game, Rules, TeamEnv, TeamVectorEnv

SHORT = Rules(pawns=1, track_length=48, max_rounds=1)
REPORTS = []

# It fails unless its notes are of each of its seat's earlier decisions in this very game.
CHAT = """
from gnak_env.engine.events import ACTION, SEAT
from gnak_env.game import past_of
from gnak_env import SEATS

def note(notes, game):
    past, seen = past_of(game), [game.to_move, *map(str, game.history(game.to_move))]
    log = past.log[: past.length]
    assert len(notes) == ((log[:, ACTION] > 0) & (log[:, SEAT] == SEATS.index(game.to_move))).sum(), "wrong count"
    assert all(seen[: len(each)] == each for each in notes), "notes of another game"
    notes.append(seen)
    return game.legal_actions()[-1]

class Chat:
    def __init__(self):
        self.notes = []

    def act(self, game):
        return note(self.notes, game)

def closure():
    import types
    notes = []
    return types.SimpleNamespace(act=lambda game: note(notes, game))

agent = closure()

def __getattr__(name):
    import agents
    return {"per_seat": agents.PerSeat(Chat)}.get(name)
"""
exec(CHAT, chat := {})


@pytest.fixture(autouse=True)
def clean(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    REPORTS.clear()


def in_a_match(player):
    play_match(player, player, 6, rules=SHORT)


def in_a_team(player):
    play_match(("greedy", player), "random", 4, rules=SHORT)


def in_an_environment(player):
    env = TeamEnv(opponent=[player], partner=player, rules=SHORT)
    for seed in range(2):
        env.reset(seed=seed)
        while env.game.to_move:
            env.step(env.game.legal_actions()[0])
            env.set_players(env.opponent, env.partner)


def in_a_vector(player):
    env = TeamVectorEnv(3, opponent=player, rules=SHORT)
    env.reset(seed=0)
    for _ in range(80):
        env.step(env.action_masks().argmax(axis=-1))


def asked_directly(player):
    policy = player if hasattr(player, "for_new_match") else PerSeat(chat["Chat"])
    games = [Game(seed, SHORT) for seed in range(6)]
    while games := [game for game in games if game.to_move]:
        for game in games:
            game.step(policy.act(game.resample(game.to_move)))


PLACES = [in_a_match, in_a_team, in_an_environment, in_a_vector]


@pytest.mark.parametrize(
    "make",
    [
        chat["Chat"],
        chat["closure"],
        lambda: PerSeat(chat["Chat"]),
        *(partial(load_policy, f"chat.py:{name}") for name in ("Chat", "agent", "per_seat")),
    ],
    ids=["object", "closure", "PerSeat", "named class", "named closure", "named PerSeat"],
)
def test_an_agent_that_takes_games_knows_one_seat_of_one_game_and_all_of_it(make):
    Path("chat.py").write_text(CHAT)
    player = make()
    for play in (*PLACES, asked_directly):
        play(player)

    for env in (TeamEnv(opponent=player, rules=SHORT), TeamVectorEnv(2, opponent=player, rules=SHORT)):
        env.reset(seed=0)
        for _ in range(3):
            env.step(env.action_masks().argmax(axis=-1))
        for each in [copy.deepcopy(env), env] * 3:
            each.step(each.action_masks().argmax(axis=-1))


class Hoard:
    def __init__(self):
        self.calls, self.lock = 0, threading.Lock()

    def __call__(self, observations, masks):
        self.calls += 1
        return masks.argmax(axis=1)

    def value(self, observations):
        self.calls += 1
        return np.zeros(len(observations))


def with_both_ways(hoard):
    return SimpleNamespace(act=None, act_batch=lambda observations, masks, seeds: hoard(observations, masks))


@pytest.mark.parametrize("play", PLACES)
@pytest.mark.parametrize("enter", [lambda it: it, partial, lambda it: AfterstatePolicy(it.value), with_both_ways])
def test_a_batch_policy_is_asked_itself(play, enter):
    play(enter(hoard := Hoard()))
    assert hoard.calls > 5


def test_an_opponent_follows_its_weights_whatever_holds_them():
    class Linear:
        weights = None

        def __call__(self, observations, masks):
            return np.where(masks, self.weights, -np.inf).argmax(axis=1)

    env, played = TeamEnv(opponent=(opponent := Linear()), rules=SHORT), []
    for opponent.weights in (np.arange(127), -np.arange(127), np.arange(127)):
        env.reset(seed=0)
        for _ in range(4):
            env.step(env.game.legal_actions()[0])
        played.append(env.game.to_position())
    assert played[0] == played[2] != played[1]


def test_calls_overlap_only_in_a_stateless_policy():
    class Noting:
        def __call__(self, observations, masks):
            REPORTS.append(threading.get_ident())
            return masks.argmax(axis=1)

    play_match(policy := Noting(), "random", 40, rules=SHORT, threads=2, batch_size=2)
    assert set(REPORTS) == {threading.get_ident()}
    policy.is_stateless = True
    play_match(policy, "random", 40, rules=SHORT, threads=2, batch_size=2)
    assert len(set(REPORTS)) > 1


def test_what_per_seat_returns_is_never_copied():
    made = []
    play_match(PerSeat(lambda: made.append(Hoard()) or made[-1]), "random", 4, rules=SHORT)
    assert [hoard.calls > 0 for hoard in made] == [False, True, True, True, True]
    agent = SimpleNamespace(lock=threading.Lock(), act=lambda game: made.append(1) or game.legal_actions()[0])
    play_match(PerSeat(lambda: agent), "random", 2, rules=SHORT)
    assert len(made) > 20


class Reporting:
    def __init__(self, **parts):
        vars(self).update(parts)

    def act(self, game):
        REPORTS.append(self)
        return game.legal_actions()[0]


def test_a_copy_keeps_the_ties_between_its_parts():
    class Tied:
        def __init__(self):
            self.by_closure, self.by_default, self.by_method = set(), set(), set()
            self.by_view, count = np.zeros((2, 4), bool), 0

            def bump(depth=1):
                nonlocal count
                count = bump(depth - 1) if depth else 1
                return count

            self.notes = lambda seat: self.by_closure.add(seat), lambda seat, seen=self.by_default: seen.add(seat)
            self.add, self.row, self.bump, self.count = self.by_method.add, self.by_view[1], bump, lambda: count

        def set_players(self): ...

        def __deepcopy__(self, memo):
            raise AssertionError("it would leave the closures behind")

        def sizes(self):
            return *map(len, (self.by_closure, self.by_default, self.by_method)), self.by_view.sum(), self.count()

        def act(self, game):
            for note in (*self.notes, self.add):
                note(game.to_move)
            self.row[SEATS.index(game.to_move)] = self.bump()
            REPORTS.append(self.sizes())
            return game.legal_actions()[0]

    in_a_match(original := Tied())
    assert (set(REPORTS), original.sizes()) == ({(1,) * 5}, (0,) * 5)


def test_a_model_is_held_once():
    import torch

    net = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.utils.parametrizations.weight_norm(torch.nn.Linear(2, 2)))
    shared = {"rng": np.random.default_rng(0), "library": np, "inner": load_policy("greedy"), "big": torch.ones(2**18)}
    original = Reporting(net=net, weights=np.ones(2**17), hidden=net[0](torch.ones(2)), **shared)
    play_match(original, "random", 2, rules=SHORT)
    copies = set(REPORTS)
    assert len(copies) == 4
    for each in copies:
        assert all(getattr(each, name) is part for name, part in shared.items())
        assert [*map(id, each.net.parameters())] == [*map(id, net.parameters())]
        assert np.shares_memory(each.weights, original.weights)
    assert len({each.hidden.data_ptr() for each in (*copies, original)}) == 5


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_notes_in_an_array_as_large_as_a_model_are_refused(library):
    class Noting(Reporting):
        def act(self, game):
            self.notes[0] += 1
            return game.legal_actions()[0]

    with pytest.raises(PolicyFailure, match=r"read-only.*PerSeat"):
        in_a_match(Noting(notes=__import__(library).zeros(2**18)))


def test_an_agent_that_holds_its_environment_does_not_multiply():
    env, counts = TeamVectorEnv(2, rules=SHORT), []
    env.reset(seed=0)
    for _ in range(4):
        env.set_players(Reporting(env=env))
        for _ in range(4):
            env.step(env.action_masks().argmax(axis=-1))
        assert all(each.env is env for each in REPORTS)
        counts.append([*map(weakref.ref, REPORTS)])
        REPORTS.clear()
    gc.collect()
    assert [any(each() for each in generation) for generation in counts] == [False, False, False, True]


@pytest.mark.parametrize("part", [threading.Lock(), lru_cache(Reporting().act), (row for row in ())])
def test_an_agent_that_cannot_be_copied_is_refused_and_nothing_changes(part):
    env = TeamEnv()
    for enter in (in_a_match, env.set_players, lambda it: TeamEnv(partner=it)):
        with pytest.raises(ValueError, match=r"^the policy Reporting cannot be copied .*PerSeat"):
            enter(Reporting(part=part))
    assert (env.opponent, REPORTS) == (None, [])


def first(observations, masks):
    return masks.argmax(axis=1)


def last(observations, masks):
    return 126 - masks[:, ::-1].argmax(axis=1)


@pytest.mark.parametrize("team", ["prune", "gris"])
def test_in_an_environment_a_tuple_is_a_team(team):
    env = TeamEnv(team, (first, last), rules=SHORT)
    assert "opponent" not in env.reset(seed=0)[1]
    while env.game.to_move:
        env.step(env.game.legal_actions()[0])
    game = Game(0, SHORT)
    for action in env.game._actions:
        seat = SEATS.index(game.to_move)
        assert action == game.legal_actions()[-(seat >= 2 and seat % 2 != SEATS.index(team) % 2)]
        game.step(action)
    with pytest.raises(ValueError, match="a tuple is a team, of one policy or two"):
        env.set_players((first, last, first))


def test_a_list_is_never_a_team():
    env = TeamEnv(opponent=UserList([first, (first, last)]), rules=SHORT)
    assert {env.reset(seed=seed)[1]["opponent"] for seed in range(12)} == {0, 1}
    assert env.opponent == [first, (first, last)]
    for play in (play_match, evaluate):
        with pytest.raises(ValueError, match="a list is no team"):
            play(["greedy", "random"], "greedy", games=2)
    results = compare({"pair": ("greedy", "random")}, ("random", "greedy"), games=2, rules=SHORT, threads=1)
    assert [(match["first"], match["second"]) for match in results["matches"]] == [("greedy+random", "random+greedy")]
