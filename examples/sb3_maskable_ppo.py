"""Stable-Baselines3: a stock MaskablePPO plays both seats of a team, against random play."""

import argparse
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecEnvWrapper, VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from agents import parse_rules, play_match
from agents.sb3 import TeamVecEnv
from gnak_env import Rules, observation_layout

LAYOUT = observation_layout()  # no rule moves the fields that are read here


def potential(observations: Any) -> NDArray[Any]:
    """The lead of the observer's team: squares covered, with a bonus for each pawn in play and each pawn at home."""
    pawns = observations[..., LAYOUT["pawns"].slice]
    worth = pawns + 20 * (pawns > 0) + 25 * (pawns > observations[..., LAYOUT["track_length"].slice])
    return worth @ np.repeat([1, -1, 1, -1], 4) / 200


class ShapedRewards(VecEnvWrapper):
    """One reward in hundreds of decisions is too few for a short run, so this adds the change in the potential."""

    def reset(self) -> Any:
        observations = self.venv.reset()
        self.potentials = potential(observations)
        return observations

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        before, self.potentials = self.potentials, potential(observations)
        return observations, rewards + self.potentials * ~dones - before, dones, infos


class ScaledInputs(FlattenExtractor):
    """Brings each entry of an observation to between 0 and 1."""

    def __init__(self, space: Box) -> None:
        super().__init__(space)
        self.highs = torch.nn.Buffer(torch.tensor(space.high))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return observations / self.highs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=400_000)
    parser.add_argument("--games", type=int, default=2000, help="of each benchmark match")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rules", type=parse_rules, default=Rules())
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    env = ShapedRewards(VecMonitor(TeamVecEnv(256, rules=arguments.rules, on_illegal="raise")))
    model = MaskablePPO(
        "MlpPolicy",
        env,
        learning_rate=2e-3,
        n_steps=32,
        batch_size=1024,
        n_epochs=2,
        gamma=1.0,
        gae_lambda=0.7,
        policy_kwargs={
            "features_extractor_class": ScaledInputs,
            "net_arch": [64],
            "activation_fn": torch.nn.ReLU,
            "ortho_init": False,
        },
        seed=arguments.seed,
    )

    def maskable_ppo(observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[Any]:
        return model.predict(observations, action_masks=masks, deterministic=True)[0]

    print("before:", play_match(maskable_ppo, "random", arguments.games, rules=arguments.rules), flush=True)
    model.learn(arguments.steps)
    print("after:", play_match(maskable_ppo, "random", arguments.games, rules=arguments.rules))


if __name__ == "__main__":
    main()
