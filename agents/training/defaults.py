"""The defaults of the settings that depend on the algorithm, the network or the device."""

from typing import Any

from agents.network.gated.design import ALL_FEATURES
from gnak_env import Rules

DEFAULT_MINUTES = 8.0
"""With compiling and the closing match, the whole command then ends within ten minutes."""

ALGORITHM_DEFAULTS: dict[str, dict[str, Any]] = {
    "td": {"hidden": (96, 32), "learning_rate": 2e-3, "batch_size": 1024, "games": 256, "trace_decay": 0.3},
    "mappo": {
        "hidden": (32, 32),
        "learning_rate": 2e-3,
        "batch_size": 1024,
        "games": 256,
        "trace_decay": 0.35,
        "temperature": 0.03,
        "entropy_bonus": 0.3,
    },
    "ppo": {"hidden": (32, 32), "learning_rate": 2e-3, "batch_size": 2048, "games": 512, "trace_decay": 0.8},
}
FINE_TUNING_SHARE = 0.01
"""Of the learning rate, with `init`. A run ends at this share, and a return to the full rate undoes its last gains."""
_OF_SEARCH = {"lookahead": 1.0, "horizon": "hand", "temperature": 0.0, "noise_weighting": 0.0}
DISTILLED_WITH: dict[str, dict[str, Any]] = {
    "champion-2": _OF_SEARCH | {"gap_weight": 100.0, "trace_decay": 0.9, "between_hands": False},
    "champion-3": _OF_SEARCH | {"gap_weight": 200.0, "trace_decay": 0.6, "between_hands": True},
}
"""The targets that these networks last learned from. A run's weights file says this itself."""

_GATED: dict[str, Any] = {
    "features": ALL_FEATURES,
    "batch_size": 2048,
    "game_growth": 4,
    "averaging": 0.2,
    "noise_weighting": 1.0,
    "between_hands": True,
    "dense_rate": 0.6,
    "damping": 2e-5,
    "weight_decay": 3.0,
    "max_gradient_norm": 0.0,
    "auxiliary_weight": 0.0,
}
_GATED_BY_ALGORITHM: dict[str, dict[str, Any]] = {
    "td": {"hidden": (64, 64), "learning_rate": 3e-3, "trace_decay": 0.45},
    "mappo": {"learning_rate": 3e-3, "rollout_steps": 128, "games": 128, "batch_size": 1024},
}
_GATED_WITH_INIT = {"weight_decay": 0.0, "game_growth": 0}
_SHORT_ROLLOUT = 96
_TORCH_NETWORK = {"rollout_steps": 64, "averaging": 0.03}
BY_DEVICE = {"cpu": {}, "cuda": {"games": 8192, "batch_size": 16384}}
_OTHER_ACCELERATOR = {"games": 2048, "batch_size": 4096}


def tuned_defaults(algo: str, has_torch_network: bool, device: str, has_init: bool, rules: Rules) -> dict[str, Any]:
    """Those that take the place of the algorithm's own. Nothing else chooses a default, but the size of the budget."""
    if algo == "ppo":
        return {}
    if has_torch_network:
        return _TORCH_NETWORK | BY_DEVICE.get(device.partition(":")[0], _OTHER_ACCELERATOR)
    steps_of_a_game = min(4 * rules.pawns * rules.track_length // 3, 64 * rules.max_rounds, 384)
    tuned = _GATED | _GATED_BY_ALGORITHM[algo] | (_GATED_WITH_INIT if has_init else {})
    tuned["rollout_steps"] = min(steps_of_a_game, tuned.get("rollout_steps", steps_of_a_game))
    if algo == "td" and not has_init:
        # Many games in short roll-outs keep the tables in the cache. Growing in number, they fall out of step.
        parts = max(steps_of_a_game // _SHORT_ROLLOUT, 1)
        tuned |= {"games": 256 * parts, "game_growth": 4 * parts, "rollout_steps": steps_of_a_game // parts}
        tuned["turns_per_card"] = 3
    return tuned
