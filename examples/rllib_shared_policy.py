"""RLlib: PPO self-play on the PettingZoo environment, with one masked policy shared by the four agents.

Ray contacts outside addresses when it starts. On Linux, `make examples` runs this with no network but loopback.
"""

import argparse
import os
from typing import Any

import numpy as np
import ray
import torch
from numpy.typing import NDArray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from torch import Tensor, nn

from agents import parse_rules, play_match
from gnak_env import NUM_ACTIONS, Rules, env, move_results, observation_layout

ROLLOUT_STEPS = 2000
LAYOUT = observation_layout()  # no rule moves the fields that are read here


def potential(observations: NDArray[Any]) -> NDArray[Any]:
    """The lead of the observer's team: squares covered, with a bonus for each pawn in play and each pawn at home."""
    pawns = observations[..., LAYOUT["pawns"].slice].astype(np.float32)
    worth = pawns + 20 * (pawns > 0) + 25 * (pawns > observations[..., LAYOUT["track_length"].slice])
    return worth @ np.repeat([1, -1, 1, -1], 4) / 200


class ShapedEnv(PettingZooEnv):
    """One reward in hundreds of decisions is too few for a short run, so this adds the change in the potential.

    Each agent gets the change since its own last decision, from its own side.
    """

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(env(rules=config["rules"], on_illegal="raise"))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self.potentials = dict.fromkeys(self.possible_agents, 0.0)
        return super().reset(seed=seed, options=options)

    def step(self, action: dict[str, Any]) -> Any:
        observations, rewards, terminations, truncations, infos = super().step(action)
        for agent, seen in observations.items():
            before = self.potentials[agent]
            self.potentials[agent] = 0.0 if terminations[agent] else float(potential(seen["observation"]))
            rewards[agent] += self.potentials[agent] - before
        return observations, rewards, terminations, truncations, infos


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """Scores each legal move by what it leads to, which takes far fewer steps than an output for each action."""

    def setup(self) -> None:
        self.highs = torch.tensor(self.observation_space["observation"].high).float()
        self.actor = nn.Sequential(nn.Linear(len(self.highs) + 1, 64), nn.ReLU(), nn.Linear(64, 1))
        self.critic = nn.Sequential(nn.Linear(len(self.highs), 64), nn.ReLU(), nn.Linear(64, 1))

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Tensor]:
        observations, masks = (batch[Columns.OBS][key].numpy() for key in ("observation", "action_mask"))
        to_move = np.flatnonzero(masks.any(axis=1))  # a training batch also holds the ends of games
        moves = move_results(observations[to_move])
        rows = to_move[moves.rows]
        gains = torch.from_numpy(potential(moves.observations) - potential(observations)[rows]).float()
        inputs = torch.cat([torch.from_numpy(moves.observations) / self.highs, 50 * gains[:, None]], dim=1)
        logits = torch.full((len(observations), NUM_ACTIONS), -1e9)  # what an illegal action keeps
        logits[rows, moves.actions] = self.actor(inputs)[:, 0]
        return {Columns.ACTION_DIST_INPUTS: logits}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Tensor:
        return self.critic(batch[Columns.OBS]["observation"] / self.highs)[:, 0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--games", type=int, default=2000, help="of each benchmark match")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rules", type=parse_rules, default=Rules())
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray.init(address="local", num_cpus=1, include_dashboard=False)

    algorithm = (
        PPOConfig()
        .environment(ShapedEnv, env_config={"rules": arguments.rules}, disable_env_checking=True)  # it ignores masks
        .env_runners(num_env_runners=0, num_envs_per_env_runner=8)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda agent, episode, **kwargs: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
        .training(
            train_batch_size_per_learner=ROLLOUT_STEPS,
            minibatch_size=250,
            num_epochs=3,
            lr=2e-3,
            gamma=1.0,
            lambda_=0.3,
            use_kl_loss=False,
        )
        .debugging(seed=arguments.seed)
        .build_algo()
    )

    def rllib_ppo(observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[Any]:
        seen = {"observation": torch.from_numpy(observations), "action_mask": torch.from_numpy(masks)}
        outputs = algorithm.get_module("shared").forward_inference({Columns.OBS: seen})
        return outputs[Columns.ACTION_DIST_INPUTS].argmax(dim=1).numpy()

    print("before:", play_match(rllib_ppo, "random", arguments.games, rules=arguments.rules), flush=True)
    for _ in range(0, arguments.steps, ROLLOUT_STEPS):
        algorithm.train()
    print("after:", play_match(rllib_ppo, "random", arguments.games, rules=arguments.rules))
    algorithm.stop()
    ray.shutdown()


if __name__ == "__main__":
    main()
