"""Tells which of the given settings have no effect."""

import warnings
from collections.abc import Iterable

from agents.network.dense_design import DENSE
from agents.training.settings import Settings

ONLY_FOR = {
    "td": (
        "temperature", "lookahead", "horizon", "gap_weight", "averaging", "noise_weighting", "dense_rate",
        "between_hands",
    ),
    "ppo": ("rollout_steps", "clip_range", "entropy_bonus", "shaping"),
}  # fmt: skip
_OF_GATED = ("hidden", "features", "hide_features", "weight_decay", "dense_rate", "damping", "noise_weighting")
_OF_ROLL_OUTS = ("precision", "compile", "max_gradient_norm", "auxiliary_weight")


def warn_of_idle(settings: Settings, given: Iterable[str], on_ray: bool) -> None:
    """Name each setting that was given and has no effect."""
    reasons = {
        name: f"it belongs to {algo}" for algo, names in ONLY_FOR.items() if algo != settings.algo for name in names
    }
    if settings.network is not None:
        reasons |= dict.fromkeys(("architecture", *_OF_GATED), "the network is your own")
    elif settings.has_torch_network:
        reasons |= dict.fromkeys(_OF_GATED, f"it belongs to gated, and network_args give {DENSE} its size")
    else:
        reasons |= dict.fromkeys(("network_args", *_OF_ROLL_OUTS), f"it is for {DENSE}, or a network of your own")
        if not set(settings.hide_features) <= set(settings.features):
            reasons["hide_features"] = "it names a group that is not among the features"
    if settings.uses_rollout_trainer:
        del reasons["rollout_steps"]
        reasons["between_hands"] = "it is for gated, which learns from whole games"
    elif settings.has_torch_network:
        reasons |= dict.fromkeys(_OF_ROLL_OUTS, "lookahead is on")
    if not settings.lookahead:
        reasons = dict.fromkeys(("horizon", "gap_weight"), "lookahead is 0") | reasons
    if not settings.pool_share:
        reasons["pool_size"] = "pool_share is 0"
    if settings.opponent is not None or settings.partner is not None:
        in_use = [name for name in ("lookahead", "pool_share", "between_hands") if getattr(settings, name)]
        reasons = dict.fromkeys([*in_use, "pool_size"], "it is for self-play, with no opponent or partner") | reasons
    if on_ray and settings.algo == "td":
        reasons["threads"] = "Ray plays the games"
    warms_up = settings.opponent is not None and settings.init is None and settings.algo == "td"  # in self-play
    for name in given:
        if name in reasons:
            when = " after the warm-up" if warms_up and name in ("lookahead", "between_hands") else ""
            warnings.warn(f"the setting {name} has no effect{when}: {reasons[name]}", stacklevel=2)
