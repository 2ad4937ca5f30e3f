"""The policy of a trained network."""

from agents.policies.base import ScoringPolicy
from agents.policies.network.layers import aligned_copy
from agents.policies.network.model import SCORE, Weights, forward
from agents.policies.network.options import list_options
from gnak_env import Rules
from gnak_env.engine import Array, kernel, layout

BOARD_OPTIONS = {
    "track_length": layout.TRACK_LENGTH,
    "gate_offset": layout.GATE_OFFSET,
    "idle_switch": layout.IDLE_SWITCH_RULE,
}
"""The rules that weights depend on, and where an observation holds them."""


class NetworkPolicy(ScoringPolicy):
    """Plays the whole turn whose result the network scores best."""

    name = "network"
    games_at_once = 512

    def __init__(self, weights: Weights, rules: Rules) -> None:
        super().__init__()
        self.weights, self.rules = {name: aligned_copy(weight) for name, weight in weights.items()}, rules
        self._board = [getattr(rules, option) for option in BOARD_OPTIONS]

    def check_rules(self, rules: Rules) -> None:
        for option in BOARD_OPTIONS:
            if getattr(rules, option) != getattr(self.rules, option):
                raise ValueError(
                    f"{self.name} was trained with {option}={getattr(self.rules, option)}, "
                    f"and cannot play with {option}={getattr(rules, option)}"
                )

    def _check_board(self, observations: Array) -> None:
        boards = observations[:, list(BOARD_OPTIONS.values())]
        for length, offset, idle_switch in boards[(boards != self._board).any(axis=1)][:1]:
            self.check_rules(Rules(length, offset, bool(idle_switch)))

    def _score(self, observations: Array, seeds: Array, scores: Array) -> None:
        self._check_board(observations)
        options = list_options(observations)
        _keep_best(options.rows, options.actions, forward(self.weights, options.features), scores)


@kernel
def _keep_best(rows: Array, actions: Array, outputs: Array, scores: Array) -> None:
    """An action scores as the best of the turns that it begins."""
    for option in range(len(rows)):
        scores[rows[option], actions[option]] = max(scores[rows[option], actions[option]], outputs[option, SCORE])
