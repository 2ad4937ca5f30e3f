"""`--algo mappo`: PPO in which all four seats learn one stochastic policy over afterstates (Yu et al., 2022).

The policy is the softmax of the turns' logits, over `temperature`. A second network is the critic. It values
afterstates, from the seat's own view as in IPPO, or from all the hands. With `value_weight`, the policy's logits also
learn the returns, as those of a network that actor and critic share.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import torch

from agents.network.design import Weights
from agents.policies.afterstate import win_chance
from agents.policies.network import NetworkPolicy
from agents.training.algorithms.base import Algorithm, Choices, Networks, Notes, Rollout
from agents.training.algorithms.noise_weighting import value_loss
from agents.training.algorithms.returns import lambda_returns
from agents.training.experience import Batch
from agents.training.learner import POLICY
from agents.training.listing import list_choices
from agents.training.trainable import Outputs, Trainable, log_softmax_by
from agents.training.warm_start import with_open_hands
from gnak_env.engine import Array
from gnak_env.engine.layout import observation_size

CRITIC = "critic"
_LEAST_SPREAD = np.float32(1e-3)  # of the advantages, which are all alike where a start has one choice
_GRADIENT_SIZE = 0.02  # of the objective by a logit, to match that of the cross-entropy


class MAPPO(Algorithm):
    learns_as_it_plays = True  # or dropout alone would push most ratios out of the clip range

    @property
    def _sees_more(self) -> bool:
        return self.settings.critic == "state" and not self.settings.rules.open_hands

    def networks(self, start: NetworkPolicy) -> dict[str, NetworkPolicy]:
        return {POLICY: start, CRITIC: with_open_hands(start, self.settings.seed) if self._sees_more else start}

    def acting(self, average: Weights, latest: Callable[[], Weights]) -> Weights:
        """PPO needs the policy to stay near the one that played. The critic is better for being averaged."""
        return average | {name: weight for name, weight in latest().items() if name.startswith(f"{POLICY}/")}

    def note(self, choices: Choices, networks: Networks, generator: np.random.Generator) -> tuple[Array, Notes]:
        firsts, chosen, inputs = choices.firsts, choices.chosen, choices.inputs
        counts, logits = np.diff(firsts, append=len(inputs)), choices.logits / np.float32(self.settings.temperature)
        logits = logits - np.maximum.reduceat(logits, firsts).repeat(counts)
        log_chances = logits - np.log(np.add.reduceat(np.exp(logits), firsts)).repeat(counts)
        if self._sees_more:  # a seat's turns do not depend on the other hands, so the list is the same
            width = observation_size(replace(self.settings.rules, open_hands=True))
            views = np.ascontiguousarray(choices.batch.full_states(games=choices.games)[:, :width])
            inputs = list_choices(
                networks[CRITIC].design, views, choices.keeps_ends, self.settings.turns_per_card
            ).inputs
        after = win_chance(networks[CRITIC].score(inputs, choices.turns.rows))
        return np.arange(len(inputs)), {
            "log_chances": log_chances[chosen],
            "values": np.add.reduceat(np.exp(log_chances) * after, firsts),
            "values_after": after[chosen],
            "critic_inputs": inputs.take(chosen, axis=0),
        }

    def targets(self, rollout: Rollout, networks: Networks) -> Notes:
        """The advantage is GAE's, with the afterstate as a step between one choice and the next."""
        notes, decay = rollout.notes, self.settings.trace_decay
        values, after = notes["values"], notes["values_after"]
        returns = lambda_returns(rollout.players, values, rollout.outcomes, decay, rollout.ends_hand)
        advantages = after - values + decay * (returns - after)
        kept = {name: notes[name] for name in ("values", "log_chances", "critic_inputs")}
        return {"returns": returns, "advantages": advantages, **kept}

    def loss(self, outputs: Outputs, batch: Batch, networks: Mapping[str, Trainable]) -> torch.Tensor:
        settings, targets, count = self.settings, batch.targets, len(batch.chosen)
        log_chances = log_softmax_by(outputs.logits / settings.temperature, outputs.like(batch.decisions), count)
        ratios = (log_chances.index_select(0, outputs.like(batch.chosen)) - outputs.like(targets["log_chances"])).exp()
        advantages = outputs.like(targets["advantages"] / np.maximum(targets["advantages"].std(), _LEAST_SPREAD))
        clipped = ratios.clamp(1 - settings.clip_range, 1 + settings.clip_range)
        surrogate = torch.minimum(ratios * advantages, clipped * advantages).mean()
        entropy = -(log_chances.exp() * log_chances).sum() / count
        objective = _GRADIENT_SIZE * settings.temperature * (surrogate + settings.entropy_bonus * entropy)
        of_critic, of_policy = (
            value_loss(each, targets["returns"], settings.noise_weighting)
            for each in (networks[CRITIC].outputs(targets["critic_inputs"]), outputs.of(batch.chosen))
        )
        return of_critic + settings.value_weight * of_policy - objective
