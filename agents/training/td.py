"""`--algo td`: self-play that learns the chance of winning after each turn, by TD(lambda).

Each iteration plays blocks of whole games with a frozen copy of the network, always taking the turn whose
afterstate it values most, with a little noise. Meanwhile the network learns from the blocks of the iteration before.
"""

import math
from collections.abc import Mapping
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from agents.network.layers import SCORE, Weights
from agents.policies.afterstate import win_chance
from agents.policies.network import NetworkPolicy
from agents.policies.play_outs import END_OF_HAND, HORIZONS, play_out
from agents.policies.whole_turn import best_turns
from agents.signals import result_of
from agents.training.learner import Learner, Players, minibatches, part, prefixed
from agents.training.lookahead import at_end_of_hand, draw_rivals, gap_loss
from agents.training.noise_weighting import weighted_loss
from agents.training.packed_rows import PackedRows, pack
from agents.training.settings import Settings
from gnak_env import SEATS, GameBatch
from gnak_env.engine import STATE, Array, kernel, layout
from gnak_env.engine.afterstates import CHOICES
from gnak_env.engine.state import NOBODY, SPLITTING
from gnak_env.results import list_turns
from gnak_env.runner import Runner
from gnak_env.seating import Seating

FIRST_GAMES = 4  # in a block; it grows by as many each iteration, since a new network changes fast
WARM_UP_ITERATIONS = 40
"""A new network loses every game to a strong opponent, which teaches nothing. So at first it also plays itself."""
_LEFT_UNFINISHED = 0.08  # of a block's games. The longest would take a third of its steps, with few decisions in each


class Experience(NamedTuple):
    inputs: PackedRows  # that describe the afterstate of each turn that was chosen, and then those of the rivals
    targets: Array  # the chance of winning that the network should have given it
    has_rival: Array  # with `lookahead`: whether another turn was tried too. The rest has an entry for each that was
    gaps: Array  # how much better the chosen turn came out than its rival


class Explorer:
    """The network as a player that explores, and keeps what it needs to learn from each real choice."""

    name = "in training"

    def __init__(self, policy: NetworkPolicy, temperature: float, lookahead: float, seed: int) -> None:
        self._policy, self._temperature, self._lookahead = policy, temperature, lookahead
        self._generator = np.random.default_rng(seed)
        self.decisions: list[list[Array]] = []
        self.rivals: list[list[Array]] = []
        self.states: list[Array] = []

    def __call__(self, observations: Array, masks: Array) -> Array:
        turns = list_turns(observations, CHOICES)
        inputs = self._policy.design.describe(turns.afterstates)
        scores = self._policy.score(inputs, turns.rows) if len(inputs) else np.empty(0, np.float32)
        chosen = best_turns(turns.rows, scores + self._temperature * self._generator.gumbel(size=len(scores)))
        self._rows = turns.rows[chosen]
        phases = observations[self._rows, layout.PHASE]
        has_rival, rivals = draw_rivals(turns, scores, chosen, phases, self._lookahead, self._generator)
        best, lengths = scores[best_turns(turns.rows, scores)], self._policy.design.lengths(inputs)
        self.decisions.append([*pack(inputs, lengths, chosen), best, scores[chosen], turns.actions[chosen], has_rival])
        if len(rivals):
            self.rivals.append([*pack(inputs, lengths, rivals), scores[rivals], turns.actions[rivals]])
        return turns.actions_with(chosen)

    def place(self, games: Array, seats: Array, states: Array) -> None:
        """Note where its last decisions were taken, which a player is not told."""
        self.decisions[-1].append((games * len(SEATS) + seats)[self._rows])
        if self._lookahead:
            self.states.append(states.take(games[self._rows]))


def play_block(
    settings: Settings, policy: NetworkPolicy, opponent: Players, games: int, seed: int, partner: Players = None
) -> Experience:
    """In self-play all four seats are learned from, and otherwise those that are left free.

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
    runner.play(np.arange(games), before_step, but=int(games * _LEFT_UNFINISHED))
    winners = batch.states["winner"][:, None]
    outcomes = np.where(winners == NOBODY, 0.5, winners == np.arange(len(SEATS)) % 2).astype(np.float32)
    outcomes[batch.to_move != NOBODY] = np.nan

    inputs = PackedRows.joined(*zip(*(each[:2] for each in (*explorer.decisions, *explorer.rivals)), strict=True))
    best, scores, actions, has_rival, players = _columns(explorer.decisions)
    chances = win_chance(best)
    targets = _returns(players, chances, outcomes, settings.trace_decay)
    if not explorer.rivals:
        return Experience(inputs, targets, has_rival, np.empty(0, np.float32))

    # Left to itself, NumPy would drop the padding of the engine's records.
    states, horizon = np.concatenate(explorer.states, dtype=STATE), HORIZONS[settings.horizon]
    if horizon == END_OF_HAND:
        reached = at_end_of_hand(policy, players // len(SEATS), states, actions, win_chance(scores))
    else:
        reached = _returns(players, chances, outcomes, states["phase"] == SPLITTING)
    rival_scores, rival_actions = _columns(explorer.rivals)
    by_rivals = win_chance(rival_scores)
    play_out(policy, states.take(np.flatnonzero(has_rival)), rival_actions, by_rivals, horizon)
    return Experience(inputs, targets, has_rival, reached[has_rival] - by_rivals)


def _columns(notes: list[list[Array]]) -> list[Array]:
    """All but the inputs."""
    return [np.concatenate(arrays) for arrays in list(zip(*notes, strict=True))[2:]]


def _returns(players: Array, chances: Array, outcomes: Array, decays: Array | float) -> Array:
    returns = np.empty_like(chances)
    _lambda_returns(players, chances, outcomes.flatten(), np.full_like(chances, decays), returns)
    return returns


@kernel
def _lambda_returns(players: Array, chances: Array, returns: Array, decays: Array, targets: Array) -> None:
    """Go back along each seat's own run of decisions. `returns` starts as each seat's outcome."""
    for decision in range(len(players) - 1, -1, -1):
        player, decay = players[decision], decays[decision]
        if np.isnan(returns[player]):  # the game was left unfinished, so this one learns nothing
            returns[player] = chances[decision]
        targets[decision] = returns[player]
        returns[player] = (1 - decay) * chances[decision] + decay * returns[player]


class TDLearner(Learner[list[Experience]]):
    def _set_up(self) -> None:
        self._acting = self.policy()
        self._blocks: list[Future[Experience]] = []
        self._next: tuple[NetworkPolicy, list[Future[Experience]]] | None = None

    def play(self) -> list[Experience]:
        self._blocks = self._blocks or self._start_blocks(self.counters["iterations"], self._acting)
        # A worker that ends early should find the next block waiting. But the pool may change before that is due.
        self._next = None if self.settings.pool_share else self._start_next()
        return [result_of(block) for block in self._blocks]

    def _start_next(self) -> tuple[NetworkPolicy, list[Future[Experience]]]:
        acting = self.result()
        return acting, self._start_blocks(self.counters["iterations"] + 1, acting)

    def _learn(self, played: list[Experience]) -> tuple[int, dict[str, float]]:
        self._acting, self._blocks = self._next or self._start_next()
        steps, loss = sum(len(experience.targets) for experience in played), self.fit(played)
        played.clear()
        return steps, {"loss": loss}

    def _averaged(self) -> Weights:
        """The mean weights of the last share of the run, since much of what one iteration changes is noise."""
        share = 1 / max(self.settings.averaging * self.counters["iterations"], 1)
        return {
            name: new if share == 1 or new.dtype.kind != "f" else np.asarray(share * new + (1 - share) * old)
            for name, new in self.network.weights().items()
            for old in [self._acting.weights[name]]
        }

    def result(self) -> NetworkPolicy:
        return self.policy(self._averaged())

    def _start_blocks(self, iteration: int, acting: NetworkPolicy) -> list[Future[Experience]]:
        most, count = self.settings.games, self.settings.blocks
        games = most if self.settings.init else min(most, FIRST_GAMES * (iteration + 1))
        # Many small blocks would only wait for the GIL, so the same games go into fewer.
        fewer = max(math.ceil(count * games / most), min(count, 2))
        games, blocks = games * count // fewer, []
        for block in range(fewer):
            generator = self.generator(iteration, block)
            opponent = self.draw_opponent(generator)
            is_warming_up = (
                block % 2 and self.opponent and self.settings.init is None and iteration < WARM_UP_ITERATIONS
            )
            opponent, partner = (None, None) if is_warming_up else (opponent, self.partner)
            seed = int(generator.integers(2**63))
            blocks.append(self.workers.submit(play_block, self.settings, acting, opponent, games, seed, partner))
        return blocks

    def fit(self, played: list[Experience]) -> float:
        generator, losses = self.generator(self.counters["iterations"], self.settings.blocks), []
        batches = [
            (block, rows)
            for block, experience in enumerate(played)
            for _ in range(self.settings.epochs)
            for rows in minibatches(generator.permutation(len(experience.targets)), self.settings.batch_size)
        ]
        rival_of = [np.cumsum(experience.has_rival) - 1 for experience in played]
        with torch.random.fork_rng(devices=[]):  # for a user's dropout
            torch.default_generator.manual_seed(int(generator.integers(2**63)))
            for block, rows in (batches[index] for index in generator.permutation(len(batches))):
                loss = self._loss(played[block], rows, rival_of[block])
                self.optimizer.zero_grad()
                loss.backward()
                self.optimizer.step()
                losses.append(loss.detach())
        return float(torch.stack(losses).mean())

    def _loss(self, experience: Experience, rows: Array, rival_of: Array) -> torch.Tensor:
        compared = np.flatnonzero(experience.has_rival[rows])
        rivals = rival_of[rows[compared]]
        inputs = experience.inputs.take(np.r_[rows, len(experience.targets) + rivals])
        targets = torch.as_tensor(experience.targets[rows], dtype=torch.float32, device=self.settings.device)
        if self.settings.noise_weighting and self.settings.network is None:
            outputs = self.network(inputs)
            scores = outputs[:, SCORE]
            loss = weighted_loss(outputs[: len(rows)], targets, self.settings.noise_weighting)
        else:
            scores = self.network.scores(inputs)
            loss = binary_cross_entropy_with_logits(scores[: len(rows)], targets)
        if not len(rivals):
            return loss
        errors = gap_loss(scores[compared], scores[len(rows) :], experience.gaps[rivals])
        return loss + self.settings.gap_weight * errors / len(rows)

    def state(self) -> dict[str, Array]:
        # The blocks under way are not saved: these weights play them again, move for move.
        return super().state() | prefixed("acting", self._acting.weights)

    def restore(self, state: Mapping[str, Array], counters: Mapping[str, int]) -> None:
        super().restore(state, counters)
        self._acting = self.policy(part("acting", state))
