"""Self-play PPO on GameBatch, in one file: the template to copy.

One network plays all four seats. It scores each legal move by the observation that the move leads to, which learns
far faster here than an output for each action.
"""

import argparse
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.distributions import Categorical

from agents import parse_rules, play_match
from gnak_env import NUM_ACTIONS, GameBatch, Rules, move_results, observation_layout

LAYOUT = observation_layout()  # no rule moves the fields that are read here


@dataclass
class Settings:
    steps: int = 1_500_000
    games: int = 2000  # of each benchmark match
    seed: int = 0
    rules: str = "pawns=4"
    batch_games: int = 512
    rollout_steps: int = 32
    minibatch_size: int = 512
    epochs: int = 1
    learning_rate: float = 2e-3
    trace_decay: float = 0.7
    clip_range: float = 0.2
    entropy_bonus: float = 0.02


def potential(observations: NDArray[Any]) -> Tensor:
    """The lead of the observer's team: squares covered, with a bonus for each pawn in play and each pawn at home."""
    pawns, track = (torch.from_numpy(observations[:, LAYOUT[name].slice]).float() for name in ("pawns", "track_length"))
    worth = pawns + 20 * (pawns > 0) + 25 * (pawns > track)
    return worth @ torch.tensor([1.0, -1.0, 1.0, -1.0]).repeat_interleave(4) / 200


class Agent(nn.Module):
    def __init__(self, rules: Rules) -> None:
        super().__init__()
        fields = observation_layout(rules).values()
        self.highs = torch.cat([torch.full(field.shape, float(field.high)).flatten() for field in fields])
        self.actor = nn.Sequential(nn.Linear(len(self.highs) + 1, 64), nn.ReLU(), nn.Linear(64, 1))
        self.critic = nn.Sequential(nn.Linear(len(self.highs), 64), nn.ReLU(), nn.Linear(64, 1))

    def policy(self, observations: NDArray[Any]) -> Categorical:
        """Only the legal moves have results, so every other action keeps a probability of 0."""
        moves = move_results(observations)
        gains = potential(moves.observations) - potential(observations)[moves.rows]
        inputs = torch.cat([torch.from_numpy(moves.observations) / self.highs, 50 * gains[:, None]], dim=1)
        logits = torch.full((len(observations), NUM_ACTIONS), -1e9)
        logits[moves.rows, moves.actions] = self.actor(inputs)[:, 0]
        return Categorical(logits=logits, validate_args=False)

    def value(self, observations: NDArray[Any]) -> Tensor:
        """The shaped return that the observer's team can expect."""
        return self.critic(torch.from_numpy(observations) / self.highs)[:, 0]


@torch.no_grad()
def collect(agent: Agent, batch: GameBatch, settings: Settings) -> tuple[NDArray[Any], Tensor, Tensor, Tensor, Tensor]:
    """Play on, and return each real choice's observation, action, log-probability, advantage and return.

    The team to move changes from step to step. So rewards and values are summed from prune's side, and each
    advantage is then signed for the team that acted. Without that sign, blanc would learn to help prune.
    """
    shape = settings.rollout_steps, len(batch)
    observations = np.empty((shape[0], *batch.observations.shape), np.int8)
    actions, has_choice = torch.empty(shape, dtype=torch.int64), np.empty(shape, np.bool_)
    log_probs, rewards, goes_on, advantages = torch.empty((4, *shape))
    signs, values, potentials = torch.empty((3, shape[0] + 1, shape[1]))

    for t in range(settings.rollout_steps + 1):
        signs[t] = torch.from_numpy(1 - 2 * (batch.to_move % 2))
        values[t] = signs[t] * agent.value(batch.observations)
        potentials[t] = signs[t] * potential(batch.observations)
        if t < settings.rollout_steps:
            observations[t], has_choice[t] = batch.observations, batch.masks.sum(axis=1) > 1
            policy = agent.policy(observations[t])
            actions[t] = policy.sample()
            log_probs[t] = policy.log_prob(actions[t])
            result = batch.step(actions[t].numpy())  # raises on an illegal action; finished games restart
            rewards[t], goes_on[t] = torch.from_numpy(result.rewards("prune")), torch.from_numpy(~result.ended)

    # A difference of potentials, with none left at the end of a game, leaves the best policy unchanged.
    rewards += goes_on * potentials[1:] - potentials[:-1]
    errors = rewards + goes_on * values[1:] - values[:-1]
    advantage = torch.zeros(len(batch))
    for t in reversed(range(settings.rollout_steps)):
        advantages[t] = advantage = errors[t] + settings.trace_decay * goes_on[t] * advantage
    advantages, returns = signs[:-1] * advantages, signs[:-1] * (advantages + values[:-1])
    kept = torch.from_numpy(has_choice)
    return observations[has_choice], actions[kept], log_probs[kept], advantages[kept], returns[kept]


def train(agent: Agent, settings: Settings, rules: Rules) -> None:
    batch = GameBatch(settings.batch_games, settings.seed, rules)
    optimizer = torch.optim.Adam(agent.parameters())
    for step in range(0, settings.steps, settings.batch_games * settings.rollout_steps):
        optimizer.param_groups[0]["lr"] = settings.learning_rate * (1 - step / settings.steps)
        observations, actions, log_probs, advantages, returns = collect(agent, batch, settings)
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        for _ in range(settings.epochs):
            for rows in torch.randperm(len(actions)).split(settings.minibatch_size):
                seen = observations[rows.numpy()]
                policy = agent.policy(seen)
                ratio = (policy.log_prob(actions[rows]) - log_probs[rows]).exp()
                clipped = ratio.clamp(1 - settings.clip_range, 1 + settings.clip_range)
                objective = torch.minimum(ratio * advantages[rows], clipped * advantages[rows])
                value_error = (agent.value(seen) - returns[rows]).square()
                loss = (value_error - objective - settings.entropy_bonus * policy.entropy()).mean()
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in asdict(Settings()).items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=type(default), default=default)
    settings = Settings(**vars(parser.parse_args()))
    torch.set_num_threads(1)
    torch.manual_seed(settings.seed)
    agent = Agent(rules := parse_rules(settings.rules))

    @torch.no_grad()
    def self_play_ppo(observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[Any]:
        return agent.policy(observations).logits.argmax(dim=1).numpy()

    print("before:", play_match(self_play_ppo, "random", settings.games, rules=rules), flush=True)
    train(agent, settings, rules)
    for opponent in ("random", "greedy"):
        print("after:", play_match(self_play_ppo, opponent, settings.games, rules=rules))


if __name__ == "__main__":
    main()
