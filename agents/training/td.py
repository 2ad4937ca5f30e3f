"""`--algo td`: self-play that learns the chance of winning after each turn, by TD(lambda).

Each iteration plays blocks of whole games with a frozen copy of the network, always taking the turn whose
afterstate it values most, with a little noise. Meanwhile the network learns from the blocks of the iteration before.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from agents.policies.afterstate import win_chance
from agents.policies.network import NetworkPolicy
from agents.policies.play_outs import NEXT_CHOICE, play_out
from agents.policies.whole_turn import best_turns
from agents.signals import result_of
from agents.training.learner import Learner, Players, minibatches, part, prefixed
from agents.training.lookahead import GAP_WEIGHT, draw_rivals
from agents.training.settings import Settings
from gnak_env import SEATS, GameBatch
from gnak_env.engine import Array, kernel, layout
from gnak_env.engine.afterstates import WORTH_CHOOSING
from gnak_env.engine.state import NOBODY, SPLITTING
from gnak_env.results import list_turns
from gnak_env.runner import Runner
from gnak_env.seating import Seating

FIRST_GAMES = 4  # in a block; it grows by as many each iteration, since a new network changes fast
WARM_UP_ITERATIONS = 40
"""A new network loses every game to a strong opponent, which teaches nothing. So at first it also plays itself."""


class Experience(NamedTuple):
    inputs: Array  # that describe the afterstate of each turn that was chosen
    targets: Array  # the chance of winning that the network should have given it
    has_rival: Array  # with `lookahead`: whether another turn was tried too. The rest has an entry for each that was
    rival_inputs: Array
    gaps: Array  # how much better the chosen turn came out than its rival


class Explorer:
    """The network as a player that explores, and keeps what it needs to learn from each real choice."""

    name = "in training"

    def __init__(self, policy: NetworkPolicy, temperature: float, lookahead: float, seed: int) -> None:
        self._policy, self._temperature, self._lookahead = policy, temperature, lookahead
        self._generator = np.random.default_rng(seed)
        self.decisions: list[list[Array]] = []
        self.rivals: list[list[Array]] = []

    def __call__(self, observations: Array, masks: Array) -> Array:
        turns = list_turns(observations, WORTH_CHOOSING)
        inputs = self._policy.design.describe(turns.afterstates)
        scores = self._policy.score(inputs, turns.rows)
        chosen = best_turns(turns.rows, scores + self._temperature * self._generator.gumbel(size=len(scores)))
        self._has_rival, rivals = draw_rivals(turns, scores, chosen, self._lookahead, self._generator)
        self._had_choice = kept = np.bincount(turns.rows) > 1
        columns = scores[best_turns(turns.rows, scores)], observations[:, layout.PHASE] == SPLITTING, self._has_rival
        self.decisions.append([inputs.take(chosen[kept], axis=0), *(column[kept] for column in columns)])
        self.rivals.append([inputs.take(rivals, axis=0), turns.actions[rivals]])
        return turns.actions[chosen]

    def place(self, games: Array, seats: Array, states: Array) -> None:
        """Note where its last decisions were taken, which a player is not told."""
        self.decisions[-1].append((games * len(SEATS) + seats)[self._had_choice])
        self.rivals[-1].append(states.take(games[self._has_rival]))


def play_block(
    settings: Settings, policy: NetworkPolicy, opponent: Players, games: int, seed: int, partner: Players = None
) -> Experience:
    """Play games to their end. In self-play all four seats are learned from, and otherwise those that are left free.

    Beside a partner, the other team plays the same network unless there is an opponent.
    """
    batch, is_self_play = GameBatch(games, seed, settings.rules, restart=False), not (opponent or partner)
    explorer = Explorer(policy, settings.temperature, settings.lookahead * is_self_play, seed)
    seating = Seating(settings.team, explorer if is_self_play else opponent or policy, partner, settings.rules)
    lineups = [[player or explorer for player in lineup] for lineup in seating.lineups]
    learns = np.array([player is explorer for player in lineups[0]])

    def before_step(playing: Array, actions: Array) -> None:
        seats = batch.states["to_move"][playing]
        if (is_learner := learns[seats]).any():
            explorer.place(playing[is_learner], seats[is_learner], batch.states)

    runner = Runner(batch, *lineups)
    runner.lineup_of[:] = seating.draw_lineups(batch.seeds)
    runner.play(np.arange(games), before_step)
    winners = batch.states["winner"][:, None]
    outcomes = np.where(winners == NOBODY, 0.5, winners == np.arange(len(SEATS)) % 2).astype(np.float32)

    inputs, best, is_mid_turn, has_rival, players = map(_joined, zip(*explorer.decisions, strict=True))
    rival_inputs, rival_actions, rival_states = map(_joined, zip(*explorer.rivals, strict=True))
    chances = win_chance(best)
    targets, next_chances = np.empty_like(chances), np.empty_like(chances)
    _lambda_returns(players, chances, outcomes.flatten(), np.full_like(chances, settings.trace_decay), targets)
    _lambda_returns(players, chances, outcomes.flatten(), is_mid_turn.astype(chances.dtype), next_chances)
    rival_chances = np.empty(len(rival_states), np.float32)
    play_out(policy, rival_states, rival_actions, rival_chances, NEXT_CHOICE)
    return Experience(inputs, targets, has_rival, rival_inputs, next_chances[has_rival] - rival_chances)


def _joined(arrays: Sequence[Array]) -> Array:
    """Left to itself, NumPy would drop the padding of the engine's records."""
    return np.concatenate([array for array in arrays if len(array)] or arrays[:1], dtype=arrays[0].dtype)


@kernel
def _lambda_returns(players: Array, chances: Array, returns: Array, decays: Array, targets: Array) -> None:
    """Go back along each seat's own run of decisions. `returns` starts as each seat's outcome."""
    for decision in range(len(players) - 1, -1, -1):
        player, decay = players[decision], decays[decision]
        targets[decision] = returns[player]
        returns[player] = (1 - decay) * chances[decision] + decay * returns[player]


class TDLearner(Learner[list[Experience]]):
    def _set_up(self) -> None:
        self._acting = self.policy()
        self._blocks: list[Future[Experience]] = []

    def play(self) -> list[Experience]:
        self._blocks = self._blocks or self._start_blocks(self.counters["iterations"])
        return [result_of(block) for block in self._blocks]

    def _learn(self, played: list[Experience]) -> tuple[int, dict[str, float]]:
        self._acting = self.policy()
        self._blocks = self._start_blocks(self.counters["iterations"] + 1)
        experience = Experience(*map(np.concatenate, zip(*played, strict=True)))
        played.clear()
        return len(experience.targets), {"loss": self.fit(experience)}

    def _start_blocks(self, iteration: int) -> list[Future[Experience]]:
        games = self.settings.games if self.settings.init else min(self.settings.games, FIRST_GAMES * (iteration + 1))
        blocks = []
        for block in range(self.settings.blocks):
            generator = self.generator(iteration, block)
            opponent = self.draw_opponent(generator)
            is_warming_up = (
                block % 2 and self.opponent and self.settings.init is None and iteration < WARM_UP_ITERATIONS
            )
            opponent, partner = (None, None) if is_warming_up else (opponent, self.partner)
            seed = int(generator.integers(2**63))
            blocks.append(self.workers.submit(play_block, self.settings, self._acting, opponent, games, seed, partner))
        return blocks

    def fit(self, experience: Experience) -> float:
        generator = self.generator(self.counters["iterations"], self.settings.blocks)
        order = np.concatenate([generator.permutation(len(experience.targets)) for _ in range(self.settings.epochs)])
        rival_of, losses = np.cumsum(experience.has_rival) - 1, []
        with torch.random.fork_rng(devices=[]):  # for a user's dropout
            torch.default_generator.manual_seed(int(generator.integers(2**63)))
            for rows in minibatches(order, self.settings.batch_size):
                loss = self._loss(experience, rows, rival_of)
                self.optimizer.zero_grad()
                loss.backward()
                self.optimizer.step()
                losses.append(loss.detach())
        return float(torch.stack(losses).mean())

    def _loss(self, experience: Experience, rows: Array, rival_of: Array) -> torch.Tensor:
        compared = np.flatnonzero(experience.has_rival[rows])
        rivals = rival_of[rows[compared]]
        inputs = _joined([experience.inputs.take(rows, axis=0), experience.rival_inputs.take(rivals, axis=0)])
        scores, rival_scores = self.network.scores(inputs).split([len(rows), len(rivals)])
        targets, gaps = scores.new_tensor(experience.targets[rows]), scores.new_tensor(experience.gaps[rivals])
        errors = scores[compared].sigmoid() - rival_scores.sigmoid() - gaps
        return binary_cross_entropy_with_logits(scores, targets) + GAP_WEIGHT * errors.square().sum() / len(rows)

    def state(self) -> dict[str, Array]:
        # The blocks under way are not saved: these weights play them again, move for move.
        return super().state() | prefixed("acting", self._acting.weights)

    def restore(self, state: Mapping[str, Array], counters: Mapping[str, int]) -> None:
        super().restore(state, counters)
        self._acting = self.policy(part("acting", state))
