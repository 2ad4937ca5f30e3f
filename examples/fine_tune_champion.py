"""Fine-tunes the champion for the shortest track, by TD(0) in self-play, and enters the result by name."""

import argparse
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

import agents
from gnak_env import GameBatch, Rules, afterstates

RULES, GAMES, LEARNING_RATE = Rules(track_length=48), 512, 5e-4


def champion(rules: Rules = RULES) -> nn.Module:
    network = agents.as_module("champion")
    # A feature means the same on every board.
    network.feature_layout = agents.feature_layout("champion", rules)  # type: ignore[assignment]
    return network


def inputs_of(network: nn.Module, observations: NDArray[Any]) -> Tensor:
    return torch.as_tensor(agents.features(observations, network))


def train(network: nn.Module, steps: int, seed: int) -> None:
    """Each seat's last afterstate learns the value of its next one, or the result if the game ends first."""
    layout = agents.feature_layout(network)
    batch, games = GameBatch(GAMES, seed, layout.rules), np.arange(GAMES)
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    last, has_last = torch.zeros(GAMES, 4, layout.width), np.zeros((GAMES, 4), bool)
    for step in range(0, steps, GAMES):
        turns, seats = afterstates(batch.observations), batch.to_move.copy()
        inputs = inputs_of(network, turns.observations)
        with torch.no_grad():
            chances = network(inputs).sigmoid()
        best = np.lexsort((-chances.numpy(), turns.rows))[np.searchsorted(turns.rows, games)]
        known = has_last[games, seats]
        rows, targets = last[games[known], seats[known]], chances[best[known]]
        last[games, seats], has_last[games, seats] = inputs[best], True

        result = batch.step(turns.actions[best])
        over, seat = np.nonzero(has_last & result.terminated[:, None])
        rows = torch.cat([rows, last[over, seat]])
        targets = torch.cat([targets, torch.as_tensor(result.winners[over] == seat % 2).float()])
        has_last[result.ended] = False

        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / steps)
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(network(rows), targets, reduction="sum").backward()
        optimizer.step()


def load(path: str) -> agents.AfterstatePolicy:
    """Makes a policy of the name examples/fine_tune_champion.py:load@PATH."""
    saved = torch.load(path, weights_only=True)
    network = champion(Rules(**saved.pop("rules", asdict(RULES)))).requires_grad_(False)
    network.load_state_dict(saved)
    return agents.AfterstatePolicy(lambda observations: network(inputs_of(network, observations)).sigmoid())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--games", type=int, default=2000, help="of each match against heuristic")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rules", type=agents.parse_rules, default=RULES)
    parser.add_argument("--out", help="keep the weights here, such as tuned.pt")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    network = champion(rules := arguments.rules)

    def enter(path: str | Path) -> None:
        torch.save(network.state_dict() | {"rules": asdict(rules)}, path)
        print(agents.play_match(f"{__file__}:load@{path}", "heuristic", arguments.games, arguments.seed + 1, rules))

    with tempfile.TemporaryDirectory() as folder:
        enter(Path(folder, "untuned.pt"))
        train(network, arguments.steps, arguments.seed)
        enter(arguments.out or Path(folder, "tuned.pt"))


if __name__ == "__main__":
    main()
