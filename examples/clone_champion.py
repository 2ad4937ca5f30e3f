"""Imitation: a plain network learns the champion's choices from its records, and then enters the benchmark."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

import agents
from gnak_env import NUM_ACTIONS, Rules, move_results, observation_layout, read_examples

LAYOUT = observation_layout()  # no rule moves the fields that are read here
PAWNS, CARDS = LAYOUT["pawns"].slice, slice(LAYOUT["entrants"].start, LAYOUT["seen"].start)
RECORD_SEED, MINIBATCH = 1_000_003, 512


class Clone(nn.Module):
    """It scores each legal move by what it leads to."""

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self.size = rules.track_length + 5  # the store, the track and the lane
        self.places = nn.EmbeddingBag(4 * self.size, 128, mode="sum")
        self.cards = nn.Linear(CARDS.stop - CARDS.start, 128)
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(128, 32), nn.ReLU(), nn.Linear(32, 1))
        nn.init.normal_(self.places.weight, std=0.02)

    def forward(self, observations: NDArray[Any]) -> Tensor:
        moves, seats = move_results(observations), torch.arange(16) // 4
        results = torch.from_numpy(moves.observations)
        pawns = results[:, PAWNS].long()
        lead = (pawns + 20 * (pawns > 0) + 25 * (pawns >= self.size - 4)).float() @ (1.0 - 2 * (seats % 2))
        scores = self.head(self.places(pawns + self.size * seats) + self.cards(results[:, CARDS].float()))[:, 0]
        logits = torch.full((len(observations), NUM_ACTIONS), -1e9)
        logits[moves.rows, moves.actions] = scores + lead / 32
        return logits


def train(clone: Clone, records: Path, epochs: int) -> None:
    optimizer = torch.optim.Adam(clone.parameters())
    for epoch in range(epochs):
        optimizer.param_groups[0]["lr"] = 3e-3 * (1 - epoch / epochs)
        for examples in read_examples(records):
            choices = torch.from_numpy(np.flatnonzero(examples.masks.sum(axis=1) > 1))
            for rows in choices[torch.randperm(len(choices))].split(MINIBATCH):
                observations, actions = (column[rows.numpy()] for column in (examples.observations, examples.actions))
                optimizer.zero_grad()
                nn.functional.cross_entropy(clone(observations), torch.from_numpy(actions)).backward()
                optimizer.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=3000, help="games of the champion to learn from")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--games", type=int, default=1000, help="of each benchmark match")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rules", type=agents.parse_rules, default=Rules())
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(arguments.seed)
    clone = Clone(rules := arguments.rules)
    champion = agents.Partner("champion", name="champion")  # with no habits, it is the champion on any board
    with tempfile.TemporaryDirectory() as folder:
        records = Path(folder, "champion.jsonl")
        agents.evaluate(
            champion,
            champion,
            games=arguments.records,
            seed=RECORD_SEED,
            rules=rules,
            distinct_deals=True,
            record=records,
        )
        train(clone, records, arguments.epochs)

    @torch.no_grad()
    def cloned(observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[Any]:
        return clone(observations).argmax(dim=1).numpy()

    for opponent in ("random", "greedy", champion):
        print(agents.play_match(cloned, opponent, arguments.games, arguments.seed, rules))


if __name__ == "__main__":
    main()
