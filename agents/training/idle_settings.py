"""Tells which of the given settings have no effect."""

import warnings
from collections.abc import Iterable

from agents.network.dense_design import DENSE
from agents.training.settings import Settings

_OF_OUR_LOOP = (
    "temperature", "averaging", "noise_weighting", "dense_rate", "between_hands", "game_growth", "max_gradient_norm",
    "auxiliary_weight", "turns_per_card",
)  # fmt: skip
_OF_PPO = ("clip_range", "entropy_bonus")
_OF_ALGORITHMS = {
    "td": (*_OF_OUR_LOOP, "lookahead", "horizon", "gap_weight"),
    "mappo": (*_OF_OUR_LOOP, *_OF_PPO, "critic", "value_weight"),
    "ppo": (*_OF_PPO, "shaping"),
}
_OF_GATED = ("hidden", "features", "hide_features", "weight_decay", "dense_rate", "damping", "noise_weighting")
_OF_TORCH_NETWORKS = ("network_args", "precision", "compile")


def warn_of_idle(settings: Settings, given: Iterable[str], on_ray: bool) -> None:
    """Name each setting that was given and has no effect."""
    reasons = {}
    for name in {name for names in _OF_ALGORITHMS.values() for name in names} - {*_OF_ALGORITHMS[settings.algo]}:
        reasons[name] = "it belongs to " + " and ".join(algo for algo, names in _OF_ALGORITHMS.items() if name in names)
    if settings.network is not None:
        reasons |= dict.fromkeys(("architecture", *_OF_GATED), "the network is your own")
    elif settings.has_torch_network:
        reasons |= dict.fromkeys(_OF_GATED, f"it belongs to gated, and network_args give {DENSE} its size")
    else:
        reasons |= dict.fromkeys(_OF_TORCH_NETWORKS, f"it is for {DENSE}, or a network of your own")
        if not set(settings.hide_features) <= set(settings.features):
            reasons["hide_features"] = "it names a group that is not among the features"
    if "Adam" not in settings.optimizer or "eps" in settings.optimizer_args:
        reasons = {"damping": "it is for Adam and its kin, with no eps of your own"} | reasons
    if not settings.lookahead:
        reasons = dict.fromkeys(("horizon", "gap_weight"), "lookahead is 0") | reasons
    if not settings.pool_share:
        reasons["pool_size"] = "pool_share is 0"
    if settings.opponent is not None or settings.partner is not None:
        in_use = [name for name in ("lookahead", "pool_share", "between_hands") if getattr(settings, name)]
        reasons = dict.fromkeys([*in_use, "pool_size"], "it is for self-play, with no opponent or partner") | reasons
    if on_ray and settings.algo != "ppo":
        reasons["threads"] = "Ray plays the games"
    warms_up = settings.opponent is not None and settings.init is None and settings.algo != "ppo"  # in self-play
    for name in given:
        if name in reasons:
            when = " after the warm-up" if warms_up and "self-play" in reasons[name] and "pool" not in name else ""
            warnings.warn(f"the setting {name} has no effect{when}: {reasons[name]}", stacklevel=2)
