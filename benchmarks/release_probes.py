"""What release.py times in each checkout, through calls that the release has. Each probe returns its steps."""

import random
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from agents import load_policy, play_match
from gnak_env import Game, GameBatch, TeamEnv, TeamVectorEnv


class FirstLegal:
    def act(self, game: Game) -> int:
        return game.legal_actions()[0]


def match(first: Any, second: str, games: int) -> int:
    return int(play_match(first, second, games).events[:, 0].sum())


def single_games() -> int:
    choose, steps = random.Random(0).choice, 0
    for seed in range(10):
        game = Game(seed)
        while seat := game.to_move:
            game.observe(seat)
            game.step(choose(game.legal_actions()))
            steps += 1
    return steps


def batch() -> int:
    games = GameBatch(1000)
    for _ in range(500):
        games.step(games.random_actions())
    return 500 * len(games)


@cache
def batch_under_way(threads: int) -> GameBatch:
    games = GameBatch(4096, threads=threads)
    for _ in range(1500):  # new games are cheaper
        games.step(games.random_actions())
    return games


def middling_batch(threads: int) -> int:
    games = batch_under_way(threads)
    for _ in range(100):
        games.step(games.random_actions())
    return 100 * len(games)


def team_env(opponent: str | None) -> int:
    env = TeamEnv(opponent=None if opponent is None else load_policy(opponent))
    env.reset(seed=0)
    for _ in range(1000):
        if any(env.step(env.game.legal_actions()[-1])[2:4]):
            env.reset()
    return 1000


def vector_env() -> int:
    env = TeamVectorEnv(256, opponent=load_policy("greedy"))
    env.reset(seed=0)
    for _ in range(500):
        env.step(env.batch.random_actions())
    return 500 * env.num_envs


@cache
def games_of_the_champion() -> GameBatch:
    games, champion = GameBatch(32), load_policy("champion")
    for _ in range(1000):  # so that they are at every stage
        games.step(champion(games.observations, games.masks))  # type: ignore[operator]
    return games


def full_search() -> int:
    """As many decisions at once as search has in a match of 64 games or more."""
    games, search = games_of_the_champion(), load_policy("search")
    for _ in range(12):
        games.step(search(games.observations, games.masks))  # type: ignore[operator]
    return 12 * len(games)


PROBES: dict[str, Callable[[], int]] = {
    "batch": batch,
    "batch-4096": partial(middling_batch, 1),
    "batch-4096-two-threads": partial(middling_batch, 2),
    "game": single_games,
    "team-env": partial(team_env, None),
    "team-env-greedy": partial(team_env, "greedy"),
    "vector-env-greedy": vector_env,
    "object-match": partial(match, FirstLegal(), "greedy", 20),
    "greedy-match": partial(match, "greedy", "greedy", 2000),
    "heuristic-match": partial(match, "heuristic", "heuristic", 100),
    "champion-match": partial(match, "champion", "champion", 1024),
    "search-match": partial(match, "search", "champion", 8),
    "search-32-decisions": full_search,
}

if __name__ == "__main__":
    for line in sys.stdin:
        start = time.perf_counter()
        steps = PROBES[line.strip()]()
        print((time.perf_counter() - start) * 1e6 / steps, flush=True)
