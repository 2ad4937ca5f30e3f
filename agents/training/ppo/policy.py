"""The policy that MaskablePPO trains: it scores the afterstate of each whole turn."""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from agents.network.gated.layers import SCORE, VALUE
from agents.policies.sampled import PPO_TEMPERATURE
from agents.training.trainable import TrainableFeatures, log_softmax_by
from gnak_env.engine import Array, run_in_slices
from gnak_env.engine.afterstates import WORTH_CHOOSING
from gnak_env.results import check_observations, list_turns

_LEAST_ROWS_PER_THREAD = 32
SHARPNESS = 1 / PPO_TEMPERATURE  # logits are scores times this, so that scores keep the scale that they have in `td`


class AfterstatesPolicy(MaskableActorCriticPolicy):
    """An action's logit comes from the turns that it begins, and a position's value is the mean over its turns.

    The features are worked out from the observations whenever they are needed, so the buffer never holds them.
    The softmax runs over the few legal turns, not over all the actions.
    """

    def __init__(self, *args: Any, network: TrainableFeatures, seed: int, threads: int) -> None:
        self._given, self._threads = [network], threads  # in a list, since torch cannot adopt it yet
        self._generator = np.random.default_rng(seed)  # torch's own is global, and threads would share it
        super().__init__(*args)

    def _build(self, lr_schedule: Any) -> None:
        (self.network,) = self._given

    def _encode(self, first: int, last: int, observations: Array) -> tuple[Array, Array, Array]:
        turns = list_turns(observations[first:last], WORTH_CHOOSING)
        return turns.rows + first, turns.actions, self.network.design.encode(turns.afterstates)

    def _weigh_turns(self, obs: Any) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor]:
        """Each turn's row, first action and log-probability, and each row's value."""
        threads = min(self._threads, len(obs) // _LEAST_ROWS_PER_THREAD)
        parts = run_in_slices(self._encode, len(obs), threads, check_observations(obs.cpu().numpy()))
        *turns, features = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        outputs = self.network(features)
        rows, actions = (torch.as_tensor(array, device=outputs.device) for array in turns)
        log_chances = log_softmax_by(outputs[:, SCORE] * SHARPNESS, rows, len(obs))
        values = outputs.new_zeros(len(obs)).index_add(0, rows, log_chances.detach().exp() * outputs[:, VALUE])
        return rows, actions, log_chances, values[:, None]

    def forward(self, obs: Any, deterministic: bool = False, action_masks: Any = None) -> Any:
        rows, actions, log_chances, values = self._weigh_turns(obs)
        noise = torch.as_tensor(self._generator.gumbel(size=len(rows)), dtype=values.dtype, device=values.device)
        noisy = log_chances if deterministic else log_chances + noise
        is_best = noisy == noisy.new_zeros(len(obs)).scatter_reduce(0, rows, noisy, "amax", include_self=False)[rows]
        chosen = actions.new_zeros(len(obs)).scatter_reduce(0, rows, actions * is_best, "amax")
        return chosen, values, _log_chance_of(chosen, rows, actions, log_chances)

    def evaluate_actions(self, obs: Any, actions: torch.Tensor, action_masks: Any = None) -> Any:
        rows, first_actions, log_chances, values = self._weigh_turns(obs)
        entropy = -values.new_zeros(len(obs)).index_add(0, rows, log_chances.exp() * log_chances)
        return values, _log_chance_of(actions, rows, first_actions, log_chances), entropy

    def predict_values(self, obs: Any) -> torch.Tensor:
        return self._weigh_turns(obs)[-1]

    def _predict(self, observation: Any, deterministic: bool = False, action_masks: Any = None) -> Any:
        return self.forward(observation, deterministic)[0]


def _log_chance_of(
    chosen: torch.Tensor, rows: torch.Tensor, actions: torch.Tensor, log_chances: torch.Tensor
) -> torch.Tensor:
    """An action's chance is that of all the turns that it begins."""
    chances = log_chances.new_zeros(len(chosen)).index_add(0, rows, log_chances.exp() * (actions == chosen[rows]))
    return chances.clamp(min=1e-30).log()
