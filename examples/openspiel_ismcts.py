"""OpenSpiel's IS-MCTS bot, unchanged, in our benchmark. It is also a policy: examples/openspiel_ismcts.py:Ismcts"""

import argparse
from dataclasses import asdict

import numpy as np
import pyspiel
from open_spiel.python.algorithms.ismcts import ISMCTSBot
from open_spiel.python.algorithms.mcts import RandomRolloutEvaluator

from agents import PerSeat, parse_rules, play_match
from gnak_env import Game
from gnak_env.openspiel import NAME, state_of


class Ismcts:
    def __init__(self, simulations: int | str = 30) -> None:
        self.name, self._simulations = f"IS-MCTS with {simulations} simulations", int(simulations)

    def act(self, game: Game) -> int:
        """The benchmark has resampled the hidden cards, so the game and its seed give nothing away."""
        generator = np.random.RandomState(game.seed % 2**32)
        spiel_game = pyspiel.load_game(NAME, asdict(game.rules))
        bot = ISMCTSBot(
            spiel_game, RandomRolloutEvaluator(1, generator), 1.0, self._simulations, random_state=generator
        )
        bot.set_resampler(lambda state, player: state.resample_from_infostate(player, generator.uniform))  # to repeat
        return int(bot.step(state_of(game, game.seed, spiel_game)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=30, help="for each decision")
    parser.add_argument("--games", type=int, default=40)
    parser.add_argument("--rules", type=parse_rules, default="pawns=1", help="more pawns make its play-outs long")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    bot = PerSeat(lambda: Ismcts(arguments.simulations))
    print(play_match(bot, "greedy", arguments.games, arguments.seed, arguments.rules))


if __name__ == "__main__":
    main()
