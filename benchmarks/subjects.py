"""Our paths. Each function sets one up, and returns a call that plays a little and says how many steps it took."""

import functools
import random
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from agents import load_policy, play_match
from agents.evaluation.chunks import DECISIONS
from gnak_env import Game, GameBatch, TeamEnv

Subject: TypeAlias = Callable[[], int]

STEPS_PER_CALL = 1000
VEC_ENV_GAMES = 1024


@functools.cache
def _games_under_way() -> list[Game]:
    """Games at every stage. New games have no pawns out, and would flatter the engine."""
    batch = GameBatch(1000, seed=1)
    for _ in range(3000):
        batch.step(batch.random_actions())
    return [batch.game(index) for index in range(len(batch))]


def batch(size: int, threads: int = 1) -> Subject:
    games, stages = GameBatch(size, threads=threads), _games_under_way()
    for index in range(size):
        games.set_game(index, stages[index % len(stages)])

    def play() -> int:
        games.step(games.random_actions())
        return size

    for _ in range(50):  # the copies go their own ways
        play()
    return play


def fill_only(size: int) -> Subject:
    games = GameBatch(size)

    def fill() -> int:
        games.observations.fill(1)
        games.masks.fill(True)
        return size

    return fill


def single_game() -> Subject:
    game, choose = Game(), random.Random(0).choice

    def play() -> int:
        nonlocal game
        for _ in range(STEPS_PER_CALL):
            while (seat := game.to_move) is None:
                game = Game(game.seed + 1)
            game.observe(seat)
            game.step(choose(game.legal_actions()))
        return STEPS_PER_CALL

    return play


def agent_iter(env: Any) -> Subject:
    """The loop from PettingZoo's documentation, for one whole game."""
    env.reset(seed=0)

    def play() -> int:
        steps = 0
        env.reset()
        for agent in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                mask = observation["action_mask"] if isinstance(observation, dict) else None
                env.step(env.action_space(agent).sample(mask))
                steps += 1
        return steps

    return play


def native_vec_env() -> Subject:
    from agents.sb3 import TeamVecEnv

    env = TeamVecEnv(VEC_ENV_GAMES, seed=0, dtype="int8")
    env.reset()

    def play() -> int:
        env.action_masks()
        env.step(env.batch.random_actions())
        return VEC_ENV_GAMES

    for _ in range(1000):
        play()
    return play


def dummy_vec_env() -> Subject:
    from stable_baselines3.common.vec_env import DummyVecEnv

    singles, choose = [TeamEnv(dtype="int8") for _ in range(VEC_ENV_GAMES)], random.Random(0).choice
    env = DummyVecEnv([lambda single=single: single for single in singles])  # type: ignore[misc]
    env.seed(0)
    env.reset()

    def play() -> int:
        np.array(env.env_method("action_masks"))
        env.step(np.array([choose(single.game.legal_actions()) for single in singles]))
        return VEC_ENV_GAMES

    for _ in range(100):
        play()
    return play


def greedy_match() -> Subject:
    first, second = load_policy("greedy"), load_policy("greedy")
    return lambda: int(play_match(first, second, games=8192).events[:, DECISIONS].sum())
