"""A small game that a stock MaskablePPO learns within minutes, from wins and losses alone."""

import argparse
from typing import Any

import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

from agents import parse_rules, play_match
from agents.sb3 import TeamVecEnv


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--games", type=int, default=2000, help="of each benchmark match")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rules", type=parse_rules, default="pawns=1,track_length=48")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    env = VecNormalize(TeamVecEnv(256, rules=arguments.rules), norm_reward=False)
    model = MaskablePPO("MlpPolicy", env, 1e-3, n_steps=64, batch_size=1024, n_epochs=2, seed=arguments.seed)

    def maskable_ppo(observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[Any]:
        return model.predict(env.normalize_obs(observations), action_masks=masks, deterministic=True)[0]

    print("before:", play_match(maskable_ppo, "random", arguments.games, rules=arguments.rules), flush=True)
    model.learn(arguments.steps)
    for opponent in ("random", "greedy"):
        print("after:", play_match(maskable_ppo, opponent, arguments.games, rules=arguments.rules))


if __name__ == "__main__":
    main()
