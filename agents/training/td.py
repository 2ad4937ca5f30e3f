"""`--algo td`: self-play that learns the chance of winning after each turn, by TD(lambda).

Each iteration plays blocks of whole games with a frozen copy of the network, always taking the turn whose
result it values most, with a little noise. Meanwhile the network learns from the blocks of the iteration before.
The network itself is in agents/policies/network/model.py.
"""

from collections.abc import Mapping
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from agents.cluster import Cluster
from agents.policies.base import Policy
from agents.policies.network.model import SCORE, Weights, forward, win_chance
from agents.policies.network.options import list_options
from agents.training.learner import Learner, part, prefixed
from agents.training.settings import Settings
from gnak_env import SEATS, GameBatch
from gnak_env.engine import Array, kernel
from gnak_env.players import ask
from gnak_env.rules import team_index

FIRST_GAMES = 4  # in a block; it grows by as many each iteration, since the early network changes fast
WARM_UP_ITERATIONS = 40
"""A new network loses every game to a strong opponent, which teaches nothing. So at first it also plays itself."""


class Experience(NamedTuple):
    features: Array  # of the result of each turn that was chosen
    targets: Array  # the chance of winning that the network should have given it


def play_block(settings: Settings, weights: Weights, opponent: Policy | None, games: int, seed: int) -> Experience:
    """Play games to their end. With no opponent, all four seats play the network and all are learned from."""
    batch = GameBatch(games, seed, settings.rules, restart=False)
    generator = np.random.default_rng(seed)
    outcomes = np.full((games, len(SEATS)), 0.5, np.float32)  # a game that is cut off stays at a half
    features, players, values = [], [], []

    while (running := (seats := batch.to_move) >= 0).any():
        playing = np.flatnonzero(running)
        is_learner = (opponent is None) | (seats[playing] % 2 == team_index(settings.team))
        actions = np.empty(len(playing), np.int64)
        if not is_learner.all():
            actions[~is_learner] = ask(opponent, batch, playing[~is_learner])

        learning = playing[is_learner]
        options = list_options(batch.observations.take(learning, axis=0))
        scores = forward(weights, options.features)[:, SCORE]
        noise = settings.temperature * generator.gumbel(size=len(scores))
        chosen, best = np.empty(len(learning), np.int64), np.empty(len(learning), np.float32)
        _pick(options.rows, scores, noise, chosen, best)
        actions[is_learner] = options.actions[chosen]

        had_choice = np.bincount(options.rows, minlength=len(learning)) > 1
        features.append(options.features.take(chosen[had_choice]))
        players.append((learning * len(SEATS) + seats[learning])[had_choice])
        values.append(best[had_choice])

        result = batch.step(actions, playing)
        if (won := result.terminated).any():
            outcomes[playing[won]] = result.winners[won, None] == np.arange(len(SEATS)) % 2

    chances = win_chance(np.concatenate(values))
    targets = np.empty_like(chances)
    _lambda_returns(np.concatenate(players), chances, outcomes.ravel(), settings.trace_decay, targets)
    return Experience(np.concatenate(features), targets)


@kernel
def _pick(rows: Array, scores: Array, noise: Array, chosen: Array, best: Array) -> None:
    """For each decision, the option with the best noisy score, and the best score without noise."""
    for option in range(len(rows)):
        row = rows[option]
        if option == 0 or row != rows[option - 1]:
            chosen[row], best[row] = option, scores[option]
        elif scores[option] + noise[option] > scores[chosen[row]] + noise[chosen[row]]:
            chosen[row] = option
        best[row] = max(best[row], scores[option])


@kernel
def _lambda_returns(players: Array, chances: Array, returns: Array, decay: float, targets: Array) -> None:
    """Go back along each seat's own run of decisions. `returns` starts as each seat's outcome."""
    for decision in range(len(players) - 1, -1, -1):
        player = players[decision]
        targets[decision] = returns[player]
        returns[player] = (1 - decay) * chances[decision] + decay * returns[player]


class TDLearner(Learner):
    def __init__(
        self, settings: Settings, weights: Weights, opponent: Policy | None, cluster: Cluster | None = None
    ) -> None:
        super().__init__(settings, weights, opponent, cluster)
        self._acting = self.network.weights()
        self._blocks: list[Future[Experience]] = []

    def _iterate(self) -> tuple[int, dict[str, float]]:
        iteration = self.counters["iterations"]
        played = [block.result() for block in self._blocks or self._start_blocks(iteration)]
        self._acting = self.network.weights()
        self._blocks = self._start_blocks(iteration + 1)
        experience = Experience(*map(np.concatenate, zip(*played, strict=True)))
        return len(experience.targets), {"loss": self.learn(experience)}

    def _start_blocks(self, iteration: int) -> list[Future[Experience]]:
        games = min(self.settings.games, FIRST_GAMES * (iteration + 1))
        blocks = []
        for block in range(self.settings.blocks):
            generator = self.generator(iteration, block)
            opponent = self.draw_opponent(generator)
            if block % 2 and self.opponent and self.settings.init is None and iteration < WARM_UP_ITERATIONS:
                opponent = None
            seed = int(generator.integers(2**63))
            blocks.append(self.workers.submit(play_block, self.settings, self._acting, opponent, games, seed))
        return blocks

    def learn(self, experience: Experience) -> float:
        generator = self.generator(self.counters["iterations"], self.settings.blocks)
        order = np.concatenate([generator.permutation(len(experience.targets)) for _ in range(self.settings.epochs)])
        losses = []
        for rows in np.array_split(order, -(-len(order) // self.settings.batch_size)):
            scores = self.network(experience.features.take(rows))[:, SCORE]
            targets = torch.as_tensor(experience.targets[rows], device=scores.device)
            loss = binary_cross_entropy_with_logits(scores, targets)
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            losses.append(loss.detach())
        return float(torch.stack(losses).mean())

    def state(self) -> dict[str, Array]:
        # The blocks under way are not saved: these weights play them again, move for move.
        return super().state() | prefixed("acting", self._acting)

    def restore(self, state: Mapping[str, Array], counters: Mapping[str, int]) -> None:
        super().restore(state, counters)
        self._acting = part("acting", state)
        self._blocks = self._start_blocks(self.counters["iterations"])
