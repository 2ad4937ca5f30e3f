"""Runs OpenSpiel's own algorithms briefly on the small game. Its learners need: pip install dm-tree"""

import argparse
import signal
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
import pyspiel
import torch
from open_spiel.python import rl_environment
from open_spiel.python.algorithms import cfr, external_sampling_mccfr, outcome_sampling_mccfr
from open_spiel.python.pytorch import deep_cfr, dqn, nfsp, policy_gradient

from gnak_env.openspiel import NAME


def iterate(iteration: Callable[[], object], seconds: int) -> str:
    def give_up(*_: object) -> NoReturn:
        raise TimeoutError(f"{seconds} s of one core have passed")

    signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    done = 0
    try:
        with np.errstate(over="raise", divide="raise", invalid="raise"):
            while True:
                iteration()
                done += 1
    except Exception as error:
        signal.setitimer(signal.ITIMER_PROF, 0)
        return f"{done} iterations, and then {type(error).__name__}: {error}"


def self_play(game: Any, kind: Any, **options: Any) -> Callable[[], None]:
    """An iteration is one game, with a learner at each seat."""
    env, sizes = rl_environment.Environment(game), (game.observation_tensor_size(), game.num_distinct_actions())
    learners = [kind(seat, *sizes, optimizer_str="adam", **options) for seat in range(game.num_players())]
    env.seed(0)

    def play() -> None:
        step = env.reset()
        while not step.last():
            step = env.step([learners[step.current_player()].step(step).action])
        for learner in learners:
            learner.step(step)

    return play


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=5, help="for each algorithm")
    seconds = parser.parse_args().seconds
    sys.setrecursionlimit(100_000)  # each kind of CFR recurses once for each card and decision
    torch.set_num_threads(1)
    torch.manual_seed(0)
    np.random.seed(0)
    game = pyspiel.load_game(NAME, {"pawns": 1, "track_length": 48})
    nfsp_options = {"hidden_layers_sizes": [128], "reservoir_buffer_capacity": 10_000, "anticipatory_param": 0.1}
    iterations = {
        "DQN": self_play(game, dqn.DQN),
        "A2C": self_play(game, policy_gradient.PolicyGradient),
        "NFSP": self_play(game, nfsp.NFSP, **nfsp_options),
        "outcome-sampling MCCFR": outcome_sampling_mccfr.OutcomeSamplingSolver(game).iteration,
        "external-sampling MCCFR": external_sampling_mccfr.ExternalSamplingSolver(game).iteration,
        "CFR": lambda: cfr.CFRSolver(game).evaluate_and_update_policy(),
        "Deep CFR": lambda: deep_cfr.DeepCFRSolver(game, num_iterations=1).solve(),
    }
    for name, iteration in iterations.items():
        print(f"{name}: {iterate(iteration, seconds)}", flush=True)


if __name__ == "__main__":
    main()
