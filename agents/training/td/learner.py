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

from agents.console.signals import result_of
from agents.network.layers import SCORE, Weights
from agents.policies.afterstate import win_chance
from agents.policies.network import NetworkPolicy
from agents.policies.whole_turn import best_turns
from agents.training.learner import Learner, Players, minibatches, part, prefixed
from agents.training.settings import Settings
from agents.training.td.between_hands import choices_and_ends
from agents.training.td.lookahead import Lookahead, gap_loss
from agents.training.td.noise_weighting import weighted_loss
from agents.training.td.packed_rows import PackedRows, pack
from agents.training.td.returns import lambda_returns
from gnak_env import SEATS, GameBatch, Starts
from gnak_env.engine import Array, layout
from gnak_env.engine.afterstates import CHOICES
from gnak_env.engine.state import NOBODY
from gnak_env.envs.seating import Seating
from gnak_env.play.runner import Runner
from gnak_env.results import list_turns

FIRST_GAMES = 4  # in a block; it grows by as many each iteration, since a new network changes fast
_LEFT_UNFINISHED = 0.08  # of a block's games. The longest would take a third of its steps, with few decisions in each


class Experience(NamedTuple):
    inputs: PackedRows  # that encode the afterstate of each turn that was chosen, and then those of the rivals
    targets: Array  # the chance of winning that the network should have given it
    has_rival: Array  # with `lookahead`: whether another turn was tried too. The rest has an entry for each that was
    gaps: Array  # how much better the chosen turn came out than its rival


class Actor:
    """The network as a player that explores, and keeps what it needs to learn from each real choice."""

    name = "in training"

    def __init__(
        self, policy: NetworkPolicy, temperature: float, between_hands: bool, lookahead: Lookahead | None, seed: int
    ) -> None:
        self._policy, self._temperature, self._lookahead = policy, temperature, lookahead
        self._between_hands, self._generator = between_hands, np.random.default_rng(seed)
        self.had_a_choice = False
        self.inputs: list[tuple[Array, Array]] = []
        self.rival_inputs: list[tuple[Array, Array]] = []
        self.best_scores: list[Array] = []
        self.ends_hand: list[Array] = []
        self.players: list[Array] = []

    def __call__(self, observations: Array, masks: Array) -> Array:
        if self._between_hands:
            turns, ends_hand = choices_and_ends(observations)
        else:
            turns = list_turns(observations, CHOICES)
            ends_hand = np.zeros(len(turns.rows), bool)
        if not len(turns.rows):
            self._rows = turns.rows
            return turns.first_actions
        inputs = self._policy.design.encode(turns.afterstates)
        scores, lengths = self._policy.score(inputs, turns.rows), self._policy.design.lengths(inputs)
        chosen = best_turns(turns.rows, scores + self._generator.gumbel(0, self._temperature, len(scores)))
        self._rows = turns.rows[chosen]
        self.had_a_choice |= len(chosen) < len(scores)
        self.inputs.append(pack(inputs, lengths, chosen))
        self.best_scores.append(scores[best_turns(turns.rows, scores)])
        self.ends_hand.append(ends_hand[chosen])
        if self._lookahead:
            phases = observations[self._rows, layout.PHASE]
            rivals = self._lookahead.draw_rivals(turns, scores, chosen, phases, self._generator)
            self.rival_inputs.append(pack(inputs, lengths, rivals))
        return turns.actions_with(chosen)

    def place(self, games: Array, states: Array) -> None:
        """Note where its last decisions were taken, which a player is not told."""
        games = games[self._rows]
        self.players.append(games * len(SEATS) + states["to_move"][games])
        if self._lookahead:
            self._lookahead.states.append(states.take(games))


def play_block(
    settings: Settings,
    policy: NetworkPolicy,
    opponent: Players,
    games: int,
    seed: int,
    partner: Players = None,
    starts: Starts | None = None,
) -> Experience | None:
    """In self-play all four seats are learned from, and otherwise those that are left free.

    Beside a partner, the other team plays the same network unless there is an opponent. None if it had no choice.
    """
    batch, is_self_play = (
        GameBatch(games, seed, settings.rules, restart=False, starts=starts),
        not (opponent or partner),
    )
    lookahead = Lookahead(policy, settings.lookahead, settings.horizon) if settings.lookahead and is_self_play else None
    between_hands = settings.between_hands and is_self_play
    actor, states = Actor(policy, settings.temperature, between_hands, lookahead, seed), batch.states
    seating = Seating(settings.team, actor if is_self_play else opponent or policy, partner, settings.rules)
    lineups = [[player or actor for player in lineup] for lineup in seating.lineups]
    learns = np.array([player is actor for player in lineups[0]])

    def before_step(playing: Array, actions: Array) -> None:
        if len(own := playing if is_self_play else playing[learns[states["to_move"][playing]]]):
            actor.place(own, states)

    runner = Runner(batch, *lineups)
    runner.lineup_of[:] = seating.draw_lineups(batch.seeds)
    runner.play(np.arange(games), before_step, but=int(games * _LEFT_UNFINISHED))
    if not actor.had_a_choice:
        return None
    winners = states["winner"][:, None]
    outcomes = np.where(winners == NOBODY, 0.5, winners == np.arange(len(SEATS)) % 2).astype(np.float32)
    outcomes[batch.to_move != NOBODY] = np.nan

    inputs = PackedRows.joined(*zip(*actor.inputs, *actor.rival_inputs, strict=True))
    players, chances = np.concatenate(actor.players), win_chance(np.concatenate(actor.best_scores))
    targets = lambda_returns(players, chances, outcomes, settings.trace_decay, np.concatenate(actor.ends_hand))
    if lookahead:
        return Experience(inputs, targets, *lookahead.gaps(players, chances, outcomes))
    return Experience(inputs, targets, np.zeros(len(targets), bool), np.empty(0, np.float32))


class TDLearner(Learner[list[Experience]]):
    def _set_up(self) -> None:
        self._acting = self.policy()
        self._blocks: list[Future[Experience | None]] = []
        self._next: tuple[NetworkPolicy, list[Future[Experience | None]]] | None = None

    def play(self) -> list[Experience]:
        self._blocks = self._blocks or self._start_blocks(self.counters["iterations"], self._acting)
        # A worker that ends early should find the next block waiting. But the pool may change before that is due.
        self._next = None if self.settings.pool_share else self._start_next()
        played = filter(None, map(result_of, self._blocks))
        return [each for each in played if len(each.targets) > 1]  # one row cannot be normalised

    def _start_next(self) -> tuple[NetworkPolicy, list[Future[Experience | None]]]:
        acting = self.result()
        return acting, self._start_blocks(self.counters["iterations"] + 1, acting)

    def _learn(self, played: list[Experience]) -> tuple[int, dict[str, float]]:
        self._acting, self._blocks = self._next or self._start_next()
        steps, loss = sum(len(experience.targets) for experience in played), self.fit(played) if played else 0.0
        played.clear()
        return steps, {"loss": loss}

    def _ema(self) -> Weights:
        share = self.ema_rate()
        return {
            name: new if share == 1 or new.dtype.kind != "f" else np.asarray(share * new + (1 - share) * old)
            for name, new in self.weights().items()
            for old in [self._acting.weights[name]]
        }

    def result(self) -> NetworkPolicy:
        return self.policy(self._ema())

    def _start_blocks(self, iteration: int, acting: NetworkPolicy) -> list[Future[Experience | None]]:
        most, count = self.settings.games, self.settings.blocks
        games = most if self.settings.init else min(most, FIRST_GAMES * (iteration + 1))
        # Many small blocks would only wait for the GIL, so the same games go into fewer.
        fewer = max(math.ceil(count * games / most), min(count, 2))
        games, blocks = games * count // fewer, []
        for block in range(fewer):
            generator = self.generator(iteration, block)
            opponent = self.draw_opponent(generator)
            opponent, partner = (None, None) if self.is_warming_up(iteration, block) else (opponent, self.partner)
            seed = int(generator.integers(2**63))
            blocks.append(
                self.workers.submit(play_block, self.settings, acting, opponent, games, seed, partner, self.starts)
            )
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
        with self.device.turn(seed=int(generator.integers(2**63))):  # for a user's dropout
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
        if self.settings.noise_weighting and not self.settings.has_torch_network:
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
