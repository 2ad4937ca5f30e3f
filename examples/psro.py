"""PSRO on the small game. Each round trains a response to the population's Nash mixture, and adds it."""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog

import agents


def nash(payoffs: NDArray[Any]) -> NDArray[Any]:
    """The game is symmetric and zero-sum, so these are weights against which no row gains."""
    zeros = np.zeros(len(payoffs))
    return linprog(zeros, A_ub=payoffs, b_ub=zeros, A_eq=[zeros + 1], b_eq=[1]).x.round(3).clip(0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=500_000, help="of each response")
    parser.add_argument("--games", type=int, default=4000, help="of each match")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rules", type=agents.parse_rules, default="pawns=1,track_length=48")
    parser.add_argument("--out", type=Path, default=time.strftime("runs/psro-%Y%m%d-%H%M%S"), help="for the responses")
    arguments = parser.parse_args()
    rules, games, seed = arguments.rules, arguments.games, 1000 * arguments.seed

    population, payoffs = ["random"], np.zeros((1, 1))
    for number in range(1, arguments.rounds + 1):
        mixture = agents.Mixture(population, nash(payoffs))
        job = {"rules": rules, "steps": arguments.steps, "seed": seed + number, "out": arguments.out / str(number)}
        job |= {"init": population[-1], "learning_rate": 1e-3} if number > 1 else {}
        response = agents.train(opponent=mixture, **job)
        # The bound has deals of its own, since the weights were fitted to those of the payoffs.
        print(f"round {number}:", agents.play_match(response, mixture, games, seed + number, rules), flush=True)
        gains = [agents.play_match(response, member, games, seed, rules).win_rate - 0.5 for member in population]
        payoffs = np.pad(payoffs, (0, 1))
        payoffs[-1, :-1], payoffs[:-1, -1] = gains, np.negative(gains)
        population.append(str(response))
    print(agents.Mixture(population, nash(payoffs)).name)


if __name__ == "__main__":
    main()
