"""`--algo td`: self-play that learns the chance of winning after each turn, by TD(lambda).

Each iteration plays blocks of whole games with a frozen copy of the network, always taking the turn whose
result it values most, with a little noise. Meanwhile the network learns from the blocks of the iteration before.
The network itself is in agents/policies/network/model.py.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from agents.cluster import Cluster
from agents.policies.base import Policy
from agents.policies.network.model import SCORE, Weights, forward, win_chance
from agents.policies.network.options import best_options, list_options
from agents.training.learner import Learner, part, prefixed
from agents.training.lookahead import GAP_WEIGHT, Rivals, draw_rivals, play_rivals
from agents.training.settings import Settings
from gnak_env import SEATS, GameBatch
from gnak_env.engine import Array, kernel
from gnak_env.engine.state import SPLITTING
from gnak_env.players import ask
from gnak_env.rules import team_index

FIRST_GAMES = 4  # in a block; it grows by as many each iteration, since the early network changes fast
WARM_UP_ITERATIONS = 40
"""A new network loses every game to a strong opponent, which teaches nothing. So at first it also plays itself."""


class Experience(NamedTuple):
    features: Array  # of the result of each turn that was chosen
    targets: Array  # the chance of winning that the network should have given it
    has_rival: Array  # with `lookahead`: whether another turn was tried too. The rest has an entry for each that was
    rival_features: Array
    gaps: Array  # how much better the chosen turn came out than its rival


def play_block(settings: Settings, weights: Weights, opponent: Policy | None, games: int, seed: int) -> Experience:
    """Play games to their end. With no opponent, all four seats play the network and all are learned from."""
    batch = GameBatch(games, seed, settings.rules, restart=False)
    generator = np.random.default_rng(seed)
    outcomes = np.full((games, len(SEATS)), 0.5, np.float32)  # a game that is cut off stays at a half
    lookahead = 0 if opponent else settings.lookahead
    decisions, all_rivals = [], []

    while (running := (seats := batch.to_move) >= 0).any():
        playing = np.flatnonzero(running)
        is_learner = (opponent is None) | (seats[playing] % 2 == team_index(settings.team))
        actions = np.empty(len(playing), np.int64)
        if not is_learner.all():
            actions[~is_learner] = ask(opponent, batch, playing[~is_learner])

        learning = playing[is_learner]
        states, options = batch.states.take(learning), list_options(batch.observations.take(learning, axis=0))
        scores = forward(weights, options.features)[:, SCORE]
        chosen = best_options(options.rows, scores + settings.temperature * generator.gumbel(size=len(scores)))
        actions[is_learner] = options.actions[chosen]
        has_rival, rivals = draw_rivals(options, scores, chosen, states, lookahead, generator)
        all_rivals.append(rivals)

        had_choice = np.bincount(options.rows, minlength=len(learning)) > 1
        players, best = learning * len(SEATS) + seats[learning], scores[best_options(options.rows, scores)]
        columns = players, best, states["phase"] == SPLITTING, has_rival
        decisions.append([options.features.take(chosen[had_choice]), *(column[had_choice] for column in columns)])

        result = batch.step(actions, playing)
        if (won := result.terminated).any():
            outcomes[playing[won]] = result.winners[won, None] == np.arange(len(SEATS)) % 2

    features, players, best, is_mid_turn, has_rival = map(_joined, zip(*decisions, strict=True))
    rivals = Rivals(*map(_joined, zip(*all_rivals, strict=True)))
    chances = win_chance(best)
    targets, next_chances = np.empty_like(chances), np.empty_like(chances)
    _lambda_returns(players, chances, outcomes.flatten(), np.full_like(chances, settings.trace_decay), targets)
    _lambda_returns(players, chances, outcomes.flatten(), is_mid_turn.astype(chances.dtype), next_chances)
    gaps = next_chances[has_rival] - play_rivals(weights, settings.rules, rivals.states, rivals.actions)
    return Experience(features, targets, has_rival, rivals.features, gaps)


def _joined(arrays: Sequence[Array]) -> Array:
    """Left to itself, NumPy would drop the padding of the engine's records."""
    return np.concatenate(arrays, dtype=arrays[0].dtype)


@kernel
def _lambda_returns(players: Array, chances: Array, returns: Array, decays: Array, targets: Array) -> None:
    """Go back along each seat's own run of decisions. `returns` starts as each seat's outcome."""
    for decision in range(len(players) - 1, -1, -1):
        player, decay = players[decision], decays[decision]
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
        rival_of, losses = np.cumsum(experience.has_rival) - 1, []
        for rows in np.array_split(order, -(-len(order) // self.settings.batch_size)):
            loss = self._loss(experience, rows, rival_of)
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            losses.append(loss.detach())
        return float(torch.stack(losses).mean())

    def _loss(self, experience: Experience, rows: Array, rival_of: Array) -> torch.Tensor:
        compared = np.flatnonzero(experience.has_rival[rows])
        rivals = rival_of[rows[compared]]
        features = _joined([experience.features.take(rows), experience.rival_features.take(rivals)])
        scores, rival_scores = self.network(features)[:, SCORE].split([len(rows), len(rivals)])
        targets, gaps = scores.new_tensor(experience.targets[rows]), scores.new_tensor(experience.gaps[rivals])
        errors = scores[compared].sigmoid() - rival_scores.sigmoid() - gaps
        return binary_cross_entropy_with_logits(scores, targets) + GAP_WEIGHT * errors.square().sum() / len(rows)

    def state(self) -> dict[str, Array]:
        # The blocks under way are not saved: these weights play them again, move for move.
        return super().state() | prefixed("acting", self._acting)

    def restore(self, state: Mapping[str, Array], counters: Mapping[str, int]) -> None:
        super().restore(state, counters)
        self._acting = part("acting", state)
        self._blocks = self._start_blocks(self.counters["iterations"])
