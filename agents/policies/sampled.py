"""`sampled@RUN`: a network that draws its turns, as it did in training."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agents.policies.afterstate import AfterstatePolicy
from agents.policies.base import BatchPolicy, digest_of, view_to_move
from agents.policies.custom import unwrapped
from agents.policies.network import NetworkPolicy
from agents.policies.whole_turn import best_turns, turns_within
from agents.storage.runs import fact_of, run_of
from gnak_env import Game, Rules
from gnak_env.checks import shown
from gnak_env.engine import NUM_ACTIONS, Array, draw, kernel
from gnak_env.engine.afterstates import CHOICES
from gnak_env.play.players import name_of
from gnak_env.results import Turns, list_turns

DEFAULT_TEMPERATURE = 0.02
PPO_TEMPERATURE = 0.1  # of every `ppo` run, whatever its settings


class SampledPolicy(BatchPolicy):
    """Draws a turn by the softmax of `logit / temperature`, and takes its first action."""

    def __init__(self, network: Any, seed: int = 0) -> None:
        super().__init__(seed)
        self._network = inner = unwrapped(network)
        if not isinstance(inner, AfterstatePolicy):
            raise ValueError(
                f"sampled@ needs the logits of a network or an AfterstatePolicy, and {name_of(network)} is neither"
            )
        self.name, self._temperature = f"sampled@{network.name}", _temperature_of(inner)
        self.is_stateless, self.trained_rules = inner.is_stateless, inner.trained_rules
        self.games_at_once, self.rows_at_once = inner.games_at_once, inner.rows_at_once
        self.sha256 = inner.sha256 and digest_of("sampled", self._temperature, inner.sha256)

    @property
    def files(self) -> Mapping[Path, str]:  # type: ignore[override]
        return self._network.files

    def check_rules(self, rules: Rules) -> None:
        self._network.check_rules(rules)

    def rate(self, game: Game) -> dict[int, float]:
        """The probability of each legal action."""
        chances = self.probabilities(view_to_move(game), game.action_mask()[None])[0]
        return {action: float(chances[action]) for action in game.legal_actions()}

    def _choose(self, observations: Array, masks: Array, seeds: Array) -> Array:
        actions = np.empty(len(observations), np.int64)
        _draw_actions(self._probabilities(observations, masks), seeds, actions)
        return actions

    def _weigh(self, observations: Array, allowed: Array) -> Array:
        weights = self._weigh_turns(observations, allowed, list_turns(observations, CHOICES))
        # The list leaves out other orders of a 7's shares, and all but a turn that wins. A mask may allow only those.
        if len(rows := np.flatnonzero(~weights.any(axis=1))):
            seen, left = observations[rows], allowed[rows]
            weights[rows] = self._weigh_turns(seen, left, turns_within(seen, left))
        return weights

    def _weigh_turns(self, observations: Array, allowed: Array, turns: Turns) -> Array:
        """An allowed action weighs as much as all the turns that it begins."""
        weights, kept = np.zeros(allowed.shape), allowed[turns.rows, turns.actions]
        forced = np.flatnonzero(np.bincount(turns.rows, minlength=len(allowed)) == 0)
        weights[forced, turns.first_actions[forced]] = allowed[forced, turns.first_actions[forced]]
        if not kept.any():
            return weights
        rows, actions = turns.rows[kept], turns.actions[kept]
        logits = np.nan_to_num(self._network.logits(observations, turns)[kept]).astype(np.float64)  # some may be inf
        best = best_turns(rows, logits)
        if self._temperature == 0:
            weights[rows[best], actions[best]] = 1
        else:
            behind = logits - logits[best].repeat(np.bincount(rows)[rows[best]])
            np.add.at(weights.reshape(-1), rows * NUM_ACTIONS + actions, np.exp(behind / self._temperature))
        return weights


class SampledWith(NamedTuple):
    """A sampled policy that still lacks its network."""

    seed: int

    def __call__(self, network: Any) -> SampledPolicy:
        return SampledPolicy(network, self.seed)

    def sha256_with(self, network_sha256: str) -> str:
        return digest_of("sampled", network_sha256)


def _temperature_of(policy: AfterstatePolicy) -> float:
    """That of its training. An older weights file does not say, and then its run's settings do."""
    if not isinstance(policy, NetworkPolicy):
        return DEFAULT_TEMPERATURE
    if policy.algo == "ppo":
        return PPO_TEMPERATURE
    in_settings = (fact_of(run, "settings", "temperature") for run in map(run_of, policy.files) if run)
    stated = (policy.details.get("temperature"), *in_settings, DEFAULT_TEMPERATURE)
    temperature = next(each for each in stated if each is not None)
    if not isinstance(temperature, int | float) or not 0 <= temperature < math.inf:
        raise ValueError(f"the temperature of {policy.name} must be a number from 0 up, not {shown(temperature)}")
    return float(temperature)


@kernel
def _draw_actions(chances: Array, seeds: Array, actions: Array) -> None:
    for row in range(len(chances)):
        left = (draw(seeds[row], 0) >> np.uint64(11)) / 2**53
        for action in range(NUM_ACTIONS):
            if chances[row, action] > 0 and left >= 0:  # if rounding leaves some over, the last action stands
                actions[row] = action
                left -= chances[row, action]
