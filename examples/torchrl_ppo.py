"""TorchRL: masked PPO plays both seats of a team against random play, on the Gymnasium vector environment."""

import argparse
from typing import Any

import gymnasium
import torch
from numpy.typing import NDArray
from tensordict.nn import TensorDictModule
from torch import Tensor, nn
from torchrl.collectors import Collector
from torchrl.data import Unbounded
from torchrl.envs import GymWrapper, default_info_dict_reader
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from agents import parse_rules, play_match
from gnak_env import NUM_ACTIONS, Rules, observation_layout

BATCH_GAMES, ROLLOUT_STEPS, MINIBATCH_SIZE, EPOCHS = 256, 32, 1024, 2
LAYOUT = observation_layout()  # no rule moves the fields that are read here


def potential(observations: Tensor) -> Tensor:
    """The lead of the observer's team: squares covered, with a bonus for each pawn in play and each pawn at home."""
    pawns = observations[..., LAYOUT["pawns"].slice]
    worth = pawns + 20 * (pawns > 0) + 25 * (pawns > observations[..., LAYOUT["track_length"].slice])
    return worth @ torch.tensor([[1.0], [-1.0], [1.0], [-1.0]]).repeat_interleave(4, dim=0) / 200


class Network(nn.Module):
    def __init__(self, outputs: int, rules: Rules) -> None:
        super().__init__()
        fields = observation_layout(rules).values()
        self.highs = torch.cat([torch.full(field.shape, float(field.high)).flatten() for field in fields])
        self.layers = nn.Sequential(nn.Linear(len(self.highs), 64), nn.ReLU(), nn.Linear(64, outputs))

    def forward(self, observations: Tensor) -> Tensor:
        return self.layers(observations / self.highs)


def make_env(seed: int, rules: Rules) -> GymWrapper:
    """TorchRL restarts the finished games itself, and takes the masks from the infos."""
    games = gymnasium.make_vec(
        "gnak_env:GnakGnak-v0", BATCH_GAMES, rules=rules, autoreset_mode="Disabled", on_illegal="raise"
    )
    env = GymWrapper(games, categorical_action_encoding=True)
    masks = {"action_mask": Unbounded((BATCH_GAMES, NUM_ACTIONS), dtype=torch.int8)}
    env.set_info_dict_reader(default_info_dict_reader(["action_mask"], masks))
    env.set_seed(seed)
    return env


def train(network: Network, steps: int, seed: int, rules: Rules) -> None:
    actor = ProbabilisticActor(
        TensorDictModule(
            lambda observations, masks: (network(observations), masks.bool()),
            ["observation", "action_mask"],
            ["logits", "mask"],
        ),
        in_keys=["logits", "mask"],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(Network(1, rules))
    estimate_advantages = GAE(gamma=1.0, lmbda=0.7, value_network=critic, average_gae=True)
    ppo_loss = ClipPPOLoss(actor, critic, functional=False)
    optimizer = torch.optim.Adam([*network.parameters(), *critic.parameters()], lr=2e-3)

    collector = Collector(
        make_env(seed, rules),
        actor,
        frames_per_batch=BATCH_GAMES * ROLLOUT_STEPS,
        total_frames=steps,
        auto_register_policy_transforms=False,
    )
    for rollout in collector:
        # One reward in hundreds of decisions is too few for a short run, so add the change in the potential.
        after = potential(rollout["next", "observation"]) * ~rollout["next", "terminated"]
        rollout["next", "reward"] += after - potential(rollout["observation"])
        with torch.no_grad():
            decisions = estimate_advantages(rollout).reshape(-1)
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(decisions)).split(MINIBATCH_SIZE):
                losses = ppo_loss(decisions[rows])
                optimizer.zero_grad()
                (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
                optimizer.step()
    collector.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=50 * BATCH_GAMES * ROLLOUT_STEPS)
    parser.add_argument("--games", type=int, default=2000, help="of each benchmark match")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rules", type=parse_rules, default=Rules())
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(arguments.seed)
    network = Network(NUM_ACTIONS, arguments.rules)

    @torch.no_grad()
    def torchrl_ppo(observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[Any]:
        logits = network(torch.from_numpy(observations))
        return logits.masked_fill(~torch.from_numpy(masks), -torch.inf).argmax(dim=1).numpy()

    print("before:", play_match(torchrl_ppo, "random", arguments.games, rules=arguments.rules), flush=True)
    train(network, arguments.steps, arguments.seed, arguments.rules)
    print("after:", play_match(torchrl_ppo, "random", arguments.games, rules=arguments.rules))


if __name__ == "__main__":
    main()
