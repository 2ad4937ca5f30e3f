"""Builds the exam: a real choice from each of champion-3's games, with every legal move priced by play-outs.

It takes about 12 minutes of one core. Finished parts are kept, so it goes on where it stopped.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from agents import load_policy
from agents.console.progress_bar import progress_bar
from agents.evaluation.exam.questions import DECISIONS, FILE, Questions, read_questions
from agents.evaluation.teams import derived_seed
from agents.policies.determinization import _resample
from agents.policies.play_outs import END_OF_HAND, play_out
from gnak_env import NUM_ACTIONS, GameBatch
from gnak_env.engine import STATE, Array, loops
from gnak_env.engine.afterstates import DISTINCT
from gnak_env.engine.state import NUM_SEATS, OVER
from gnak_env.play.runner import Runner
from gnak_env.results import list_turns

JUDGE, SEED, WORLDS = "champion-3", 20270101, 512
FOLDS = 8
LONGEST_HISTORY = 2048
_DECISIONS_IN_A_PART, _PLAY_OUTS_AT_ONCE = 25, 8192


def draw_decisions(judge: Any, seeds: Array) -> tuple[Array, GameBatch]:
    """One real choice from the judge's game on each seed: the actions that lead to it, and the games as they then are.

    It is the choice with the lowest decision seed, so all of a game's choices are equally likely.
    """
    batch, drawn = GameBatch(len(seeds), restart=False), GameBatch(len(seeds))
    batch.reset(seeds=seeds)
    histories, lowest = np.empty((len(seeds), LONGEST_HISTORY), np.int8), np.full(len(seeds), np.inf)

    def note(games: Array, actions: Array) -> None:
        histories[games, batch.states["decisions"][games]] = actions
        turns, lots = np.bincount(list_turns(batch.observations[games], DISTINCT).rows), batch.decision_seeds()
        for game in games[(turns > 1) & (lots < lowest)[games]]:
            lowest[game] = lots[game]
            drawn.set_game(game, batch.game(game))

    Runner(batch, [judge] * NUM_SEATS).play(np.arange(len(seeds)), note)
    histories[np.arange(LONGEST_HISTORY) >= drawn.states["decisions"][:, None]] = -1
    return histories, drawn


def price_moves(judge: Any, observations: Array, masks: Array, seeds: Array, worlds: int = WORLDS) -> Array:
    """`[decisions, 127, FOLDS]`: the mover's mean chance of winning in each fold of the worlds, NaN if masked out.

    A decision's seed deals its worlds from the observation alone, and they are the same for each of its moves.
    """
    prices, (rows, actions) = np.full((*masks.shape, FOLDS), np.nan), masks.nonzero()
    at_once = max(_PLAY_OUTS_AT_ONCE // worlds, 1)
    for first in range(0, len(rows), at_once):
        row, action = rows[first : first + at_once], actions[first : first + at_once]
        states = np.empty(len(row) * worlds, STATE)
        _resample(observations[row], seeds[row], np.arange(worlds), states.reshape(len(row), worlds))
        chances = _play_to_the_end(judge, states, action.repeat(worlds), observations.shape[1])
        prices[row, action] = chances.reshape(len(row), FOLDS, -1).mean(axis=2)
    return prices


def _play_to_the_end(judge: Any, states: Array, actions: Array, width: int) -> Array:
    """Of the hand. Where only the mover holds cards no guess would matter, so the next hand is played too."""
    is_alone, chances = ~states["hand_size"][:, 1:].any(axis=1), np.full(len(states), np.nan)
    play_out(judge, states, actions, chances, END_OF_HAND)
    chances[is_alone & (states["phase"] != OVER)] = np.nan
    while len(games := np.flatnonzero(np.isnan(chances))):  # a play-out from the dealer's choice ends with the deal
        rest, found = states[games], chances[games]
        seats, views = rest["to_move"].astype(np.int64), np.empty((len(games), width), np.int8)
        loops.observe_games(games, seats, states, views, False)
        play_out(judge, rest, judge(views, np.ones((len(games), NUM_ACTIONS), bool)), found, END_OF_HAND)
        states[games], chances[games] = rest, np.where(seats % 2, 1 - found, found)
    return chances


def best_prices(by_fold: Array) -> Array:
    """The highest of noisy prices is too high. So each fold prices the move that the other folds like best."""
    best = np.nanargmax(by_fold.sum(axis=2, keepdims=True) - by_fold, axis=1, keepdims=True)
    return np.take_along_axis(by_fold, best, axis=1).mean(axis=(1, 2))


def build(numbers: range, seed: int = SEED, worlds: int = WORLDS) -> Questions:
    """The decisions of these numbers. Each depends on no other."""
    judge, seeds = load_policy(JUDGE), np.array([derived_seed(seed, number) for number in numbers], np.uint64)
    histories, games = draw_decisions(judge, seeds)
    by_fold = price_moves(judge, games.observations, games.masks, games.decision_seeds(), worlds)
    prices = by_fold.mean(axis=2).astype(np.float32), best_prices(by_fold).astype(np.float32)
    return Questions(seeds, histories, games.to_move, games.states["phase"].copy(), *prices)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=FILE)
    parser.add_argument("--parts", type=Path, default=Path("build/exam"), help="the folder of the finished parts")
    parser.add_argument("--decisions", type=int, default=DECISIONS)
    parser.add_argument("--seed", type=int, default=SEED)
    arguments, parts = parser.parse_args(), []
    arguments.parts.mkdir(parents=True, exist_ok=True)
    with progress_bar(arguments.decisions, unit=" decisions") as bar:
        for first in range(0, arguments.decisions, _DECISIONS_IN_A_PART):
            numbers = range(arguments.decisions)[first : first + _DECISIONS_IN_A_PART]
            path = arguments.parts / f"{arguments.seed}-{numbers.start}-{numbers.stop}.npz"
            if not path.exists():
                build(numbers, arguments.seed).save(unfinished := path.with_suffix(".unfinished.npz"))
                unfinished.replace(path)
            parts.append(read_questions(path))
            bar.update(len(numbers))
    whole = Questions(*map(np.concatenate, zip(*parts, strict=True)))
    whole._replace(histories=whole.histories[:, (whole.histories >= 0).any(axis=0)]).save(arguments.out)


if __name__ == "__main__":
    main()
