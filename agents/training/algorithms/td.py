"""`--algo td`: TD(lambda) learns the chance of winning after each turn, and plays the turn that it values most."""

from collections.abc import Mapping

import numpy as np
import torch

from agents.policies.afterstate import win_chance
from agents.training.algorithms.base import Algorithm, Choices, Networks, Notes, Rollout
from agents.training.algorithms.lookahead import draw_rivals, gap_loss, gaps_to_rivals
from agents.training.algorithms.noise_weighting import value_loss
from agents.training.algorithms.returns import lambda_returns
from agents.training.experience import Batch
from agents.training.learner import POLICY
from agents.training.trainable import Outputs, Trainable
from gnak_env.engine import Array


class TD(Algorithm):
    def note(self, choices: Choices, networks: Networks, generator: np.random.Generator) -> tuple[Array, Notes]:
        notes = {"best_logits": np.maximum.reduceat(choices.logits, choices.firsts)}
        if not self.settings.lookahead:
            return choices.chosen, notes
        rivals, of_rivals = draw_rivals(choices, self.settings.lookahead, generator)
        return np.union1d(choices.chosen, rivals), notes | of_rivals

    def targets(self, rollout: Rollout, networks: Networks) -> Notes:
        settings, values = self.settings, win_chance(rollout.notes["best_logits"])
        returns = lambda_returns(rollout.players, values, rollout.outcomes, settings.trace_decay, rollout.ends_hand)
        targets = {"returns": returns, "values": values}
        if settings.lookahead:
            targets["gaps"] = gaps_to_rivals(rollout, values, networks[POLICY], settings.horizon)
        return targets

    def loss(self, outputs: Outputs, batch: Batch, networks: Mapping[str, Trainable]) -> torch.Tensor:
        loss = value_loss(outputs.of(batch.chosen), batch.targets["returns"], self.settings.noise_weighting)
        return loss + self.settings.gap_weight * gap_loss(outputs, batch) if self.settings.lookahead else loss
