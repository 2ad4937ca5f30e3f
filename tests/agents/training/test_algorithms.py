"""What a collector's roll-out holds, and what each algorithm makes of it."""

import gc
import weakref
from collections import Counter

import numpy as np
import pytest
import torch

from agents import load_policy
from agents.network.modules.design import ModuleDesign
from agents.network.modules.device import torch_threads
from agents.policies.afterstate import win_chance
from agents.policies.network import NetworkPolicy
from agents.training.algorithms.lookahead import gap_loss
from agents.training.algorithms.noise_weighting import value_loss
from agents.training.algorithms.returns import lambda_returns
from agents.training.between_hands import choices_and_ends
from agents.training.collector import Collector, Task
from agents.training.experience import Batch
from agents.training.loop import ALGORITHMS
from agents.training.settings import Settings
from agents.training.trainable import Outputs
from gnak_env import GameBatch, Rules, afterstates
from tests.agents.training.test_torch_networks import Plain
from tests.support import position

CHAMPION = load_policy("champion")


def roll_out(policy=CHAMPION, opponent=None, partner=None, generator=None, **values):
    """All the decisions that are learned from, in the order of their steps."""
    settings = Settings.from_dict({"games": 6, "rollout_steps": 400, "temperature": 0, **values})
    algorithm = ALGORITHMS[settings.algo](settings)
    task = Task(algorithm, algorithm.networks(policy), settings.games, 0, bool(opponent or partner), None)
    with torch_threads(1):
        experience = Collector(settings, 5, opponent, partner, None).play(task).experience
    return experience.take(np.arange(len(experience)))


def chances_of(batch, turns):
    return win_chance(CHAMPION.score(batch.inputs[turns], np.arange(len(turns))))


def test_a_roll_out_holds_what_playing_the_games_one_by_one_gives():
    design = ModuleDesign(Plain, {"architecture": "module"}, Rules(pawns=1))
    weights = design.initial_weights(0) | {"last.weight": np.zeros((1, 4), np.float32)}
    network, policy = design.module(weights), NetworkPolicy(weights, Rules(pawns=1), design)
    found = roll_out(policy, network="it", rules=Rules(pawns=1), rollout_steps=300, trace_decay=0.6)
    expected, batch = [], GameBatch(6, 5, Rules(pawns=1))
    waiting, in_hand = [[[] for _ in range(4)] for _ in range(6)], [[] for _ in range(6)]

    def settle(choices, later):
        """The lambda-returns of one seat's choices, from what followed the last."""
        for choice in reversed(choices):
            choice["return"], later = later, 0.4 * choice["chance"] + 0.6 * later
        choices.clear()

    for _ in range(300):
        actions, seats, before = batch.masks.argmax(axis=1), batch.to_move, [batch.game(game) for game in range(6)]
        turns = afterstates(batch.observations)
        with torch.no_grad():
            logits = network(torch.as_tensor(turns.observations).float()).numpy()
        for game, seat in enumerate(seats):
            rows = np.flatnonzero(turns.rows == game)
            wins = rows[turns.observations[rows, 148] == 4]
            actions[game] = turns.actions[best := wins[0] if len(wins) else rows[logits[rows].argmax()]]
            if len(rows) > 1 and not len(wins):
                choice = {"seen": turns.observations[best], "chance": 1 / (1 + np.exp(-logits[best])), "seat": seat}
                for held in (expected, waiting[game][seat], in_hand[game]):
                    held.append(choice)
        batch.step(actions)
        for game, played in enumerate(before):
            was_playing = played.phase in ("play", "split")
            played.step(actions[game])
            if was_playing and played.phase not in ("play", "split"):
                for choice in in_hand[game]:
                    choice["pawns"] = played.observe(("prune", "blanc", "rose", "gris")[choice["seat"]])[:16]
                in_hand[game] = []
            for seat, choices in enumerate(waiting[game] if played.winner else ()):
                settle(choices, float(played.winner == ("prune", "blanc")[seat % 2]))
    for choices in (choices for game in waiting for choices in game if choices):
        settle(choices, choices.pop()["chance"])

    expected = [choice for choice in expected if "return" in choice]
    assert {0, 1} < {choice["return"] for choice in expected}
    np.testing.assert_array_equal(found.inputs, [choice["seen"] for choice in expected])
    np.testing.assert_allclose(found.targets["returns"], [choice["return"] for choice in expected], atol=1e-5)
    now, later = (
        np.reshape([choice.get(key, [np.nan] * 16)[:16] for choice in expected], (-1, 4, 4))
        for key in ("seen", "pawns")
    )
    home = np.where(np.isnan(later), np.nan, later > 72).sum(2) - (now > 72).sum(2)
    np.testing.assert_allclose(found.targets["gains"], np.hstack([(later - now).sum(2) / 48, home]), atol=1e-6)


def test_threads_within_a_block_change_nothing():
    one, three = (
        roll_out(games=384, rollout_steps=24, blocks=1, threads=threads, temperature=0.1) for threads in (1, 3)
    )
    np.testing.assert_equal(one._asdict(), three._asdict())


@pytest.mark.parametrize("algo", ALGORITHMS)
def test_returns_are_signed_for_the_team_that_acted(algo):
    job = {"algo": algo, "trace_decay": 1, "between_hands": False, "temperature": 0.02}
    returns = Counter(roll_out(opponent=load_policy("random"), team="gris", **job).targets["returns"])
    assert returns[1] > 300 > 0 == returns[0]
    played = roll_out(**job | {"trace_decay": 0})
    assert np.corrcoef(chances_of(played, played.chosen), played.targets["returns"])[0, 1] > 0.85


def test_only_the_seats_of_the_team_are_learned_from():
    job = {"games": 20, "rollout_steps": 200, "team": "gris", "between_hands": False}
    counts = [len(roll_out(CHAMPION, *players, **job).chosen) for players in ((), (CHAMPION,), (None, [CHAMPION] * 2))]
    assert counts == pytest.approx([counts[0], counts[0] / 2, counts[0] / 4], rel=0.15)


def test_the_four_seats_rest_their_returns_on_the_value_between_two_hands():
    # Each seat decides once in the last hand. In the one before, seats 2 and 3 decide, and then seat 0 ends it.
    players, ends_hand = np.array([2, 3, 0, 0, 1, 2, 3]), np.arange(7) == 2
    chances = np.array([0.1, 0.1, 0.5, 0.9, 0.3, 0.6, 0.2], np.float32)
    targets = lambda_returns(players, chances, np.array([[1, 0, 1, 0]], np.float32), 0, ends_hand)
    mean = (0.9 + 0.7 + 0.6 + 0.8) / 4
    shared = (0.5 + mean) / 2
    assert targets == pytest.approx([shared, 1 - shared, mean, 1, 0, 1, 0])

    unfinished = lambda_returns(players[:5], chances[:5], np.full((1, 4), np.nan, np.float32), 0, ends_hand[:5])
    assert unfinished[2:] == pytest.approx([(0.9 + 0.7) / 2, np.nan, np.nan], nan_ok=True)


def test_a_hand_ends_once_even_if_its_last_turn_is_a_split_seven():
    game, ends = position({"prune": [5, 30, 50]}, {"prune": ["7"]}), []
    while game.to_move == "prune" and len(ends) < 3:
        ends.append(set(choices_and_ends(game.observe("prune")[None], np.array([True]))[1].tolist()))
        game.step(game.legal_actions()[0])
    assert ends[:2] == [{True}, {False}]


def test_the_value_between_hands_takes_luck_out_of_the_targets():
    def errors(between_hands):
        played = roll_out(games=40, between_hands=between_hands)
        return played.targets["returns"] - chances_of(played, played.chosen)

    plain, between = errors(False), errors(True)
    assert len(plain) < len(between) < 1.05 * len(plain)  # the same games, with the forced turns that end a hand
    assert between.var() < 0.95 * plain.var()


@pytest.mark.parametrize("horizon", ["choice", "hand"])
def test_the_value_between_hands_leaves_the_gaps_of_lookahead_as_they_are(horizon, monkeypatch):
    def gaps(between_hands):
        found = roll_out(games=4, lookahead=1, horizon=horizon, between_hands=between_hands).targets["gaps"]
        return found[~np.isnan(found)][:200]

    # Forced turns use up random numbers, so chance is taken out of the choice of rivals.
    class NoChance:
        gumbel = staticmethod(lambda loc=0, scale=1, size=None: np.zeros(size))
        random = staticmethod(lambda size: np.full(size, 0.5))

    monkeypatch.setattr(np.random, "default_rng", lambda seed: NoChance)
    plain = gaps(False)
    assert len(plain) == 200
    assert gaps(True) == pytest.approx(plain, abs=1e-6)


@pytest.mark.parametrize("horizon", ["choice", "hand"])
def test_lookahead_measures_how_much_better_a_turn_is_than_its_rival(horizon):
    played = roll_out(games=30, lookahead=1, horizon=horizon)
    gaps, rivals = played.targets["gaps"], np.setdiff1d(np.arange(len(played.inputs)), played.chosen)
    rivals = rivals[~np.isnan(gaps[played.decisions[rivals]])]
    foreseen = chances_of(played, played.chosen[played.decisions[rivals]]) - chances_of(played, rivals)
    gaps = gaps[played.decisions[rivals]]
    assert len(gaps) > 1000
    assert gaps.mean() == pytest.approx(foreseen.mean(), rel=0.35)
    assert np.corrcoef(foreseen, gaps)[0, 1] > 0.1


@pytest.mark.parametrize(("gap", "loss"), [(0.1, 0.01), (-0.7, 0.24), (np.nan, 0)])
def test_the_loss_of_a_gap_is_its_squared_error_until_that_is_large(gap, loss):
    batch = Batch(np.empty(2), np.array([0, 0]), np.array([1]), {"gaps": np.array([gap], np.float32)})
    assert float(gap_loss(Outputs(torch.zeros(2)), batch)) == pytest.approx(loss)


def test_noise_weighting_learns_how_far_targets_swing_and_heeds_the_quiet_ones():
    logits, log_swings = (torch.zeros(2, requires_grad=True) for _ in range(2))
    outputs, optimizer = Outputs(logits, None, log_swings), torch.optim.Adam([log_swings], 0.02)
    for _ in range(500):
        optimizer.zero_grad()
        value_loss(outputs, np.array([0.52, 0.66], np.float32), 1).backward()
        optimizer.step()
    (gradient,) = torch.autograd.grad(value_loss(outputs, np.full(2, 0.6, np.float32), 1), logits)
    assert float(gradient[0] / gradient[1]) == pytest.approx(8, rel=0.02)


def test_mappo_draws_each_turn_with_the_chance_that_it_notes():
    played = roll_out(algo="mappo", temperature=0.1, games=30, trace_decay=0)
    weights = np.exp(CHAMPION.score(played.inputs, played.decisions).astype(float) / 0.1)
    chances = weights / np.bincount(played.decisions, weights)[played.decisions]
    np.testing.assert_allclose(np.exp(played.targets["log_chances"]), chances[played.chosen], atol=1e-3)
    assert chances[played.chosen].mean() == pytest.approx((chances**2).sum() / len(played.chosen), abs=0.015)
    after = chances_of(played, np.arange(len(chances)))  # the critic begins as the same network
    advantages = after[played.chosen] - np.bincount(played.decisions, chances * after)
    np.testing.assert_allclose(played.targets["advantages"], advantages, atol=1e-3)


def test_only_the_critic_of_the_state_sees_other_hands():
    own, state = (roll_out(algo="mappo", temperature=0.1, critic=critic) for critic in ("own", "state"))
    np.testing.assert_array_equal(own.inputs, state.inputs)
    # Its group of open hands starts at zero, so it values the same afterstates alike, from more features.
    assert np.corrcoef(own.targets["values"], state.targets["values"])[0, 1] > 0.99
    assert state.targets["critic_inputs"][:, 0].mean() > own.targets["critic_inputs"][:, 0].mean() + 4


def test_a_roll_outs_weights_and_experience_are_freed_without_the_garbage_collector():
    gc.disable()
    try:
        policy, settings = load_policy("champion"), Settings.from_dict({"games": 2})
        task = Task(ALGORITHMS["td"](settings), {"policy": policy}, 2, 0, 0, None)
        collector, _, experience = Collector(settings, 0, None, None, None).play(task)
        watched = [weakref.ref(each) for each in (policy, policy.score, experience.inputs.entries)]
        del policy, task, experience
        assert ([each() for each in watched], len(collector.games.batch)) == ([None] * 3, 2)
    finally:
        gc.enable()
