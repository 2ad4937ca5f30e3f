"""Recurrent self-play PPO, in one file. A GRU keeps a memory for each seat, fed with the events that the seat saw.

It then enters the benchmark, here and as examples/recurrent_ppo.py:load@recurrent.pt.
"""

import argparse
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.distributions import Categorical

from agents import parse_rules, play_match
from gnak_env import CARDS, EVENT_KINDS, NUM_ACTIONS, GameBatch, Rules, move_results, observation_layout

Array = NDArray[Any]
LAYOUT = observation_layout()  # no rule moves the fields that are read here
MEMORY, GAMES, ROLLOUT, MINIBATCH, TRACE_DECAY, CLIP = 32, 256, 32, 32, 0.7, 0.2


def potential(observations: Array) -> Tensor:
    """The lead of the observer's team, whose change is added to the reward."""
    pawns, track = (torch.from_numpy(observations[:, LAYOUT[name].slice]).float() for name in ("pawns", "track_length"))
    worth = pawns + 20 * (pawns > 0) + 25 * (pawns > track)
    return worth @ torch.tensor([1.0, -1.0, 1.0, -1.0]).repeat_interleave(4) / 200


class Agent(nn.Module):
    name = "recurrent_ppo"

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self.rules = rules
        fields = observation_layout(rules).values()
        self.highs = torch.cat([torch.full(field.shape, float(field.high)).flatten() for field in fields])
        self.events = nn.EmbeddingBag(len(EVENT_KINDS) * 4 * (1 + len(CARDS)), MEMORY, mode="sum")
        self.gru = nn.GRUCell(MEMORY, MEMORY)
        self.actor = nn.Sequential(nn.Linear(len(self.highs) + 1 + MEMORY, 64), nn.ReLU(), nn.Linear(64, 1))
        self.critic = nn.Sequential(nn.Linear(len(self.highs) + MEMORY, 64), nn.ReLU(), nn.Linear(64, 1))

    def remember(self, events: Array, memory: Tensor) -> Tensor:
        """Each event counts by its kind, seat and card. Rows of zeros are padding."""
        is_event = events[:, :, 0] > 0
        kind, seat, card = torch.from_numpy(events[is_event][:, :3]).long().T
        counts = torch.from_numpy(is_event.sum(axis=1))
        return self.gru(self.events((kind * 4 + seat) * (1 + len(CARDS)) + card, counts.cumsum(0) - counts), memory)

    def judge(self, observations: Array, memory: Tensor) -> tuple[Categorical, Tensor]:
        """The policy, which scores each legal move by what it leads to, and the value."""
        moves = move_results(observations)
        gains = potential(moves.observations) - potential(observations)[moves.rows]
        inputs = torch.cat(
            [torch.from_numpy(moves.observations) / self.highs, 50 * gains[:, None], memory[moves.rows]], 1
        )
        logits = torch.full((len(observations), NUM_ACTIONS), -1e9)
        logits[moves.rows, moves.actions] = self.actor(inputs)[:, 0]
        values = self.critic(torch.cat([torch.from_numpy(observations) / self.highs, memory], 1))[:, 0]
        return Categorical(logits=logits, validate_args=False), values

    # These two make it a policy with memory.

    def initial_memory(self, count: int) -> Tensor:
        return torch.zeros(count, MEMORY)

    @torch.no_grad()
    def act_with_memory(self, observations: Array, masks: Array, events: Array, memory: Tensor) -> tuple[Array, Tensor]:
        memory = self.remember(events, memory)
        return self.judge(observations, memory)[0].logits.argmax(dim=1).numpy(), memory


def advance(agent: Agent, memories: Tensor, seats: Tensor, events: Array) -> tuple[Tensor, Tensor]:
    """Update the memory of each game's seat to move. Returns all the memories, by game and seat, and those."""
    games = torch.arange(len(seats))
    memory = agent.remember(events, memories[games, seats])
    return memories.index_put((games, seats), memory), memory


@torch.no_grad()
def collect(agent: Agent, batch: GameBatch, memories: Tensor) -> tuple[dict[str, Any], Tensor]:
    """Rewards and values are summed from prune's side, and each advantage is then signed for the team that acted."""
    steps: list[dict[str, Any]] = []
    for step in range(ROLLOUT + 1):
        seen = {"observations": batch.observations.copy(), "events": batch.events()}
        seats = torch.from_numpy(batch.to_move).long()
        updated, memory = advance(agent, memories, seats, seen["events"])
        policy, value = agent.judge(seen["observations"], memory)
        sign, action = 1 - 2 * (seats % 2), policy.sample()
        steps.append(seen | {"seats": seats, "sign": sign, "value": sign * value, "action": action})
        steps[-1] |= {"log_prob": policy.log_prob(action), "potential": sign * potential(seen["observations"])}
        if step < ROLLOUT:  # the last one only gives a value
            result = batch.step(action.numpy())
            steps[-1] |= {"reward": torch.from_numpy(result.rewards("prune")), "goes_on": torch.tensor(~result.ended)}
            memories = updated * steps[-1]["goes_on"][:, None, None]

    advantage = torch.zeros(len(batch))
    for now, after in zip(steps[-2::-1], steps[:0:-1], strict=True):
        ahead = now["goes_on"] * (after["value"] + after["potential"] + TRACE_DECAY * advantage)
        advantage = now["reward"] + ahead - now["value"] - now["potential"]
        now |= {"advantage": now["sign"] * advantage, "return": now["sign"] * (advantage + now["value"])}
    stack = {np.ndarray: np.stack, Tensor: torch.stack}
    return {key: stack[type(first)]([step[key] for step in steps[:-1]]) for key, first in steps[0].items()}, memories  # type: ignore[operator]


def loss_of(agent: Agent, rollout: dict[str, Any], memories: Tensor) -> Tensor:
    """The memories are worked out again, so that the gradient flows back through time."""
    history = []
    for seats, events, goes_on in zip(rollout["seats"], rollout["events"], rollout["goes_on"], strict=True):
        memories, memory = advance(agent, memories, seats, events)
        memories = memories * goes_on[:, None, None]
        history.append(memory)
    policy, values = agent.judge(np.concatenate(rollout["observations"]), torch.cat(history))
    actions, log_probs, advantages, returns = (
        rollout[key].flatten() for key in ("action", "log_prob", "advantage", "return")
    )
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    ratio = (policy.log_prob(actions) - log_probs).exp()
    objective = torch.minimum(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
    return ((values - returns).square() - objective - 0.02 * policy.entropy()).mean()


def train(agent: Agent, steps: int, seed: int) -> None:
    batch, memories = GameBatch(GAMES, seed, agent.rules, history=True), torch.zeros(GAMES, 4, MEMORY)
    optimizer = torch.optim.Adam(agent.parameters())
    for step in range(0, steps, GAMES * ROLLOUT):
        optimizer.param_groups[0]["lr"] = 3e-3 * (1 - step / steps)
        at_start = memories
        rollout, memories = collect(agent, batch, memories)
        for games in torch.randperm(GAMES).numpy().reshape(-1, MINIBATCH):
            optimizer.zero_grad()
            loss_of(agent, {key: values[:, games] for key, values in rollout.items()}, at_start[games]).backward()
            optimizer.step()


def load(path: str) -> Agent:
    saved = torch.load(path, weights_only=True)
    agent = Agent(Rules(**saved.pop("rules", {})))
    agent.load_state_dict(saved)
    return agent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=400_000)
    parser.add_argument("--games", type=int, default=1000, help="of each benchmark match")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rules", type=parse_rules, default=Rules())
    parser.add_argument("--out", help="save the weights here, such as recurrent.pt")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(arguments.seed)
    agent = Agent(arguments.rules)
    print("before:", play_match(agent, "random", arguments.games, rules=agent.rules), flush=True)
    train(agent, arguments.steps, arguments.seed)
    if arguments.out:
        torch.save(agent.state_dict() | {"rules": asdict(agent.rules)}, arguments.out)
    for opponent in ("random", "greedy"):
        print("after:", play_match(agent, opponent, arguments.games, rules=agent.rules))


if __name__ == "__main__":
    main()
