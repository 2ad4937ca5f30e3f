"""Everything that decides a training run."""

import json
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from agents.network.architectures import ARCHITECTURES
from agents.network.dense_design import DENSE
from agents.network.design import (
    ALL_FEATURES,
    FIRST_ARCHITECTURE,
    FIRST_FEATURES,
    check_features,
    check_groups,
    check_hidden,
)
from agents.policies.play_outs import HORIZONS
from gnak_env import SEATS, Rules
from gnak_env.checks import check_integer, check_keys, check_name, check_seed, shown
from gnak_env.jit.threads import MAX_THREADS

DEFAULT_MINUTES = 8.0
"""With compiling and the closing match, the whole command then ends within ten minutes."""

MAX_DECISIONS_HELD, MAX_STEPS_IN_ROLL_OUTS = 2_500_000, 2**23
PRECISIONS = ("auto", "float32", "bfloat16")
_DECISIONS_IN_A_GAME = 300  # that TD learns from
_FEW_THREADS = 4
_MOST_BLOCKS_BY_DEFAULT = 16  # one learner cannot keep up with more

ALGORITHM_DEFAULTS: dict[str, dict[str, Any]] = {
    "td": {"hidden": (96, 32), "learning_rate": 3e-3, "batch_size": 1024, "games": 256, "trace_decay": 0.7},
    "ppo": {"hidden": (32, 32), "learning_rate": 2e-3, "batch_size": 2048, "games": 512, "trace_decay": 0.8},
}
BUILT_IN_TD_DEFAULTS: dict[str, Any] = {
    "hidden": (64, 32),
    "features": ALL_FEATURES,
    "batch_size": 2048,
    "trace_decay": 0.45,
    "averaging": 0.1,
    "noise_weighting": 1.0,
    "dense_rate": 0.3,
    "weight_decay": 3.0,
}
"""They were tuned on the built-in network, so a user's own does not get them."""
ROLLOUT_DEFAULTS: dict[str, Any] = {"learning_rate": 2e-3, "rollout_steps": 64, "trace_decay": 0.3, "averaging": 0.03}
"""For a torch network."""
ACCELERATOR_DEFAULTS: dict[str, Any] = {"games": 2048, "batch_size": 4096}
CUDA_DEFAULTS: dict[str, Any] = {"games": 8192, "batch_size": 16384}
BEFORE_THEY_EXISTED: dict[str, Any] = {
    "max_gradient_norm": 0,
    "features": FIRST_FEATURES,
    "averaging": 0,
    "noise_weighting": 0,
    "dense_rate": 1,
    "weight_decay": 0,
}
"""What a stored run has if it does not name these."""
ONLY_FOR = {
    "td": ("temperature", "lookahead", "horizon", "gap_weight", "averaging", "noise_weighting", "dense_rate"),
    "ppo": ("rollout_steps", "clip_range", "entropy_bonus", "shaping"),
}
_OF_GATED = ("hidden", "features", "hide_features", "weight_decay", "dense_rate", "noise_weighting")
_OF_ROLL_OUTS = ("precision", "compile", "max_gradient_norm", "auxiliary_weight")


@dataclass(frozen=True)
class Settings:
    """docs/training.md explains each one. `Settings.from_dict` fills in the defaults of the algorithm."""

    hidden: tuple[int, ...]
    learning_rate: float
    batch_size: int
    games: int
    trace_decay: float

    algo: str = "td"
    team: str = "prune"
    seed: int = 0
    steps: int | None = None
    minutes: float | None = None
    rules: Rules = field(default_factory=Rules)
    opponent: str | tuple[str, ...] | None = None
    partner: str | tuple[str, ...] | None = None
    init: str | None = None
    device: str = "cpu"
    threads: int = 2
    blocks: int = 2
    checkpoint_seconds: float = 30.0
    curve_opponents: tuple[str, ...] = ("greedy",)
    pool_share: float = 0.0
    pool_size: int = 8
    architecture: str = FIRST_ARCHITECTURE
    features: tuple[str, ...] = FIRST_FEATURES
    hide_features: tuple[str, ...] = ()
    epochs: int = 1
    weight_decay: float = 0.0
    dense_rate: float = 1.0

    temperature: float = 0.02
    lookahead: float = 0.0
    horizon: str = "choice"
    gap_weight: float = 16.0
    averaging: float = 0.0
    noise_weighting: float = 0.0

    network: str | None = None
    network_args: Mapping[str, Any] = field(default_factory=dict)
    precision: str = "auto"
    compile: bool = False
    max_gradient_norm: float = 1.0
    auxiliary_weight: float = 0.05

    rollout_steps: int = 32
    clip_range: float = 0.2
    entropy_bonus: float = 0.01
    shaping: float = 0.2

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Settings":
        given = check_keys("the settings", values, [setting.name for setting in fields(cls)])
        algo = check_name("algorithm", given.get("algo", cls.algo), ALGORITHM_DEFAULTS)
        settings = cls(**{**ALGORITHM_DEFAULTS[algo], **given, "algo": algo})
        if settings.steps is not None and settings.minutes is not None:
            raise ValueError("give steps or minutes, not both")
        if settings.steps is None and settings.minutes is None:
            settings = replace(settings, minutes=DEFAULT_MINUTES)
        settings = replace(settings, **_checked(settings))
        settings = replace(settings, **{name: value for name, value in settings._tuned().items() if name not in given})
        if settings.has_torch_network and algo != "td":
            network = "a network of your own" if settings.network else f"the architecture {DENSE}"
            raise ValueError(f"{network} is trained by td, not by {algo}")
        if settings.steps == 0 and settings.init is None:
            raise ValueError("steps must be at least 1, unless init gives the weights")
        if settings.rules.open_hands and "features" not in given:
            settings = replace(settings, features=(*settings.features, "open"))
        if "open" in settings.features and not settings.rules.open_hands:
            raise ValueError("the feature group open needs the rule open_hands")
        if (held := settings.blocks * settings.decisions_in_a_block) > settings.most_decisions_held:
            raise ValueError(
                f"an iteration would hold about {held:,} decisions, and the limit is {settings.most_decisions_held:,}: "
                f"lower games{', rollout_steps' * settings.has_roll_outs} or blocks"
            )
        return settings

    def _tuned(self) -> dict[str, Any]:
        """The defaults that depend on the network and the device."""
        if self.uses_rollout_trainer:
            kind = self.device.partition(":")[0]
            return ROLLOUT_DEFAULTS | {"cpu": {}, "cuda": CUDA_DEFAULTS}.get(kind, ACCELERATOR_DEFAULTS)
        if self.algo == "td" and not self.has_torch_network:
            return BUILT_IN_TD_DEFAULTS | ({"weight_decay": 0.0} if self.init else {})
        return {}

    @property
    def has_torch_network(self) -> bool:
        return self.network is not None or self.architecture == DENSE

    @property
    def uses_rollout_trainer(self) -> bool:
        """`lookahead` plays its rivals on from whole games, so it trains any network as the built-in one is trained."""
        return self.has_torch_network and not (self.lookahead and self.opponent is None and self.partner is None)

    @property
    def has_roll_outs(self) -> bool:
        return self.algo == "ppo" or self.uses_rollout_trainer

    @property
    def decisions_in_a_block(self) -> int:
        return self.games * (self.rollout_steps if self.has_roll_outs else _DECISIONS_IN_A_GAME)

    @property
    def most_decisions_held(self) -> int:
        return MAX_STEPS_IN_ROLL_OUTS if self.uses_rollout_trainer else MAX_DECISIONS_HELD

    @property
    def spreads_learning(self) -> bool:
        """Whether torch may use several threads. Its sums then depend on their number, so a budget in steps may not."""
        is_gated = self.algo == "td" and not self.has_torch_network
        return self.minutes is not None and (is_gated or self.uses_rollout_trainer)

    @property
    def learning_threads(self) -> int:
        """A few cores do more playing games than sharing such small tensors. Many would wait for the learner."""
        return max(self.threads // 2, 1) if self.spreads_learning else 1


def for_cores(values: Mapping[str, Any], cores: int, ray_cores: int | None = None) -> Settings:
    """The settings, with those that are not given chosen to fill the cores."""
    settings = Settings.from_dict({"threads": min(cores, MAX_THREADS), **values})
    if settings.uses_rollout_trainer and settings.device != "cpu" and not ray_cores:
        return settings  # one block steps on all the threads that it can use, while the device scores the other
    workers = ray_cores or (settings.threads if settings.minutes and settings.algo == "td" else 0)
    if (
        workers > _FEW_THREADS
        and not settings.has_roll_outs
        and not ray_cores
        and not {"games", "blocks"} & set(values)
    ):
        settings = replace(settings, games=2 * settings.games)  # each step holds the GIL, so take fewer and larger
    most = min(_MOST_BLOCKS_BY_DEFAULT, settings.most_decisions_held // settings.decisions_in_a_block)
    if "blocks" not in values:
        settings = replace(settings, blocks=max(min(workers, most), settings.blocks))
    if settings.spreads_learning and not {"blocks", "batch_size"} & set(values):
        # An iteration keeps its number of updates, so that their fixed cost does not hold up the players.
        settings = replace(settings, batch_size=settings.batch_size * settings.blocks // Settings.blocks)
    return settings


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
    elif settings.has_torch_network:
        reasons |= dict.fromkeys(_OF_ROLL_OUTS, "lookahead is on")
    if not settings.lookahead:
        reasons = dict.fromkeys(("horizon", "gap_weight"), "lookahead is 0") | reasons
    if not settings.pool_share:
        reasons["pool_size"] = "pool_share is 0"
    if settings.opponent is not None or settings.partner is not None:
        in_use = [name for name in ("lookahead", "pool_share") if getattr(settings, name)]
        reasons = dict.fromkeys([*in_use, "pool_size"], "it is for self-play, with no opponent or partner") | reasons
    if on_ray and settings.algo == "td":
        reasons["threads"] = "Ray plays the games"
    for name in given:
        if name in reasons:
            warnings.warn(f"the setting {name} has no effect: {reasons[name]}", stacklevel=2)


_INTEGER_LIMITS = {
    "batch_size": (2, 2**18),
    "blocks": (1, 64),
    "games": (1, 2**17),
    "steps": (0, 10**13),
    "threads": (1, MAX_THREADS),
    "pool_size": (1, 64),
    "rollout_steps": (2, 1024),
    "epochs": (1, 100),
}
_NUMBER_LIMITS = {
    "learning_rate": (1e-9, 1e30),
    "trace_decay": (0, 1),
    "minutes": (1e-6, 10**6),
    "checkpoint_seconds": (0, 10**6),
    "pool_share": (0, 1),
    "temperature": (0, 100),
    "lookahead": (0, 1),
    "gap_weight": (0, 10**6),
    "averaging": (0, 1),
    "noise_weighting": (0, 2),
    "weight_decay": (0, 100),
    "dense_rate": (1e-6, 100),
    "max_gradient_norm": (0, 10**6),
    "auxiliary_weight": (0, 100),
    "clip_range": (1e-6, 1),
    "entropy_bonus": (0, 10),
    "shaping": (0, 10),
}
_OPTIONAL = ("steps", "minutes", "opponent", "partner", "init", "network")


def _checked(settings: Settings) -> dict[str, Any]:
    """Each setting in its usual type and spelling."""
    values = {name: value for name, value in vars(settings).items() if value is not None or name not in _OPTIONAL}
    for name, value in values.items():
        if name in _INTEGER_LIMITS:
            values[name] = check_integer(name, value, *_INTEGER_LIMITS[name])
        elif name in _NUMBER_LIMITS:
            values[name] = _check_number(name, value, *_NUMBER_LIMITS[name])
        elif name in ("opponent", "partner", "curve_opponents"):
            values[name] = _check_policies(name, value)
        elif name in ("init", "device", "network") and not isinstance(value, str):
            raise ValueError(f"{name} must be text, not {shown(value)}")
    if not isinstance(settings.compile, bool | np.bool_):
        raise ValueError(f"compile must be true or false, not {shown(settings.compile)}")
    return values | {
        "team": check_name("team", settings.team, SEATS),
        "seed": check_seed(settings.seed),
        "device": settings.device.strip().lower(),
        "hidden": check_hidden(settings.hidden),
        "rules": settings.rules if isinstance(settings.rules, Rules) else Rules.from_dict(settings.rules),
        "hide_features": check_groups("hide_features", settings.hide_features),
        "architecture": check_name("architecture", settings.architecture, [*ARCHITECTURES, DENSE]),
        "network_args": _check_arguments(settings.network_args),
        "precision": check_name("precision", settings.precision, PRECISIONS),
        "compile": bool(settings.compile),
        "features": check_features(settings.features),
        "horizon": check_name("horizon", settings.horizon, HORIZONS),
    }


def _check_policies(name: str, value: object) -> str | tuple[str, ...]:
    if isinstance(value, str):
        return (value,) if name == "curve_opponents" else value
    if not isinstance(value, list | tuple) or not value or not all(isinstance(each, str) for each in value):
        raise ValueError(f"{name} must be a policy's name, or a list of names, not {shown(value)}")
    return tuple(value)


def _check_arguments(arguments: object) -> dict[str, Any]:
    """As they will be read back from the run, so that the constructor gets the same values every time."""
    try:
        if isinstance(arguments, Mapping):
            return json.loads(json.dumps(dict(arguments), allow_nan=False, default=lambda array: array.tolist()))
    except (AttributeError, TypeError, ValueError):
        pass
    raise ValueError(
        f'network_args must map names to what JSON can hold, such as {{"width": 256}}, not be {shown(arguments)}'
    )


def _check_number(name: str, value: object, low: float, high: float) -> float:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {shown(value)}")
    return float(value)
