"""The defaults of the settings that depend on the algorithm, the network or the device."""

from typing import Any

from agents.network.design import ALL_FEATURES

DEFAULT_MINUTES = 8.0
"""With compiling and the closing match, the whole command then ends within ten minutes."""

ALGORITHM_DEFAULTS: dict[str, dict[str, Any]] = {
    "td": {"hidden": (96, 32), "learning_rate": 3e-3, "batch_size": 1024, "games": 256, "trace_decay": 0.7},
    "ppo": {"hidden": (32, 32), "learning_rate": 2e-3, "batch_size": 2048, "games": 512, "trace_decay": 0.8},
}
BUILT_IN_TD_DEFAULTS: dict[str, Any] = {
    "hidden": (64, 64),
    "features": ALL_FEATURES,
    "batch_size": 2048,
    "trace_decay": 0.45,
    "averaging": 0.2,
    "noise_weighting": 1.0,
    "between_hands": True,
    "dense_rate": 0.6,
    "damping": 2e-5,
    "weight_decay": 3.0,
}
"""They were tuned on the built-in network, so a user's own does not get them."""
ROLLOUT_DEFAULTS: dict[str, Any] = {"learning_rate": 2e-3, "rollout_steps": 64, "trace_decay": 0.3, "averaging": 0.03}
"""For a torch network."""
FINE_TUNING_SHARE = 0.01
"""Of the learning rate, with `init`. A run ends at this share, and a return to the full rate undoes its last gains."""
_OF_SEARCH = {"lookahead": 1.0, "horizon": "hand", "temperature": 0.0, "noise_weighting": 0.0}
DISTILLED_WITH: dict[str, dict[str, Any]] = {
    "champion-2": _OF_SEARCH | {"gap_weight": 100.0, "trace_decay": 0.9, "between_hands": False},
    "champion-3": _OF_SEARCH | {"gap_weight": 200.0, "trace_decay": 0.6, "between_hands": True},
}
"""The targets that these networks last learned from. A run's weights file says this itself."""
ACCELERATOR_DEFAULTS: dict[str, Any] = {"games": 2048, "batch_size": 4096}
CUDA_DEFAULTS: dict[str, Any] = {"games": 8192, "batch_size": 16384}
