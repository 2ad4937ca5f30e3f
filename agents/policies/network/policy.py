"""The policy of a trained network."""

from agents.policies.base import ScoringPolicy
from agents.policies.network.model import SCORE, Weights, forward
from agents.policies.network.options import LEAST_ROWS_PER_THREAD, list_options
from gnak_env import Rules
from gnak_env.engine import Array, kernel, layout, run_in_slices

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

    def __init__(self, weights: Weights, rules: Rules, *, threads: int = 1) -> None:
        super().__init__()
        self.weights, self.rules, self._threads = weights, rules, threads
        self._board = [getattr(rules, option) for option in BOARD_OPTIONS]

    def check_rules(self, rules: Rules) -> None:
        for option in BOARD_OPTIONS:
            if getattr(rules, option) != getattr(self.rules, option):
                raise ValueError(
                    f"{self.name} was trained with {option}={getattr(self.rules, option)}, "
                    f"and cannot play with {option}={getattr(rules, option)}"
                )

    def check_board(self, observations: Array) -> None:
        boards = observations[:, list(BOARD_OPTIONS.values())]
        for length, offset, idle_switch in boards[(boards != self._board).any(axis=1)][:1]:
            self.check_rules(Rules(length, offset, bool(idle_switch)))

    def _score(self, observations: Array, seeds: Array, scores: Array) -> None:
        self.check_board(observations)
        threads = min(self._threads, len(observations) // LEAST_ROWS_PER_THREAD)
        run_in_slices(self._score_slice, len(observations), threads, observations, scores)

    def _score_slice(self, first: int, last: int, observations: Array, scores: Array) -> None:
        options = list_options(observations[first:last])
        _keep_best(options.rows, options.actions, forward(self.weights, options.features), scores[first:last])


@kernel
def _keep_best(rows: Array, actions: Array, outputs: Array, scores: Array) -> None:
    """An action scores as the best of the turns that it begins."""
    for option in range(len(rows)):
        scores[rows[option], actions[option]] = max(scores[rows[option], actions[option]], outputs[option, SCORE])
