"""Everything that decides a training run."""

import inspect
import json
import math
from collections.abc import Collection, Mapping
from dataclasses import field, fields, replace
from functools import partial
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    StringConstraints,
    ValidationError,
    field_validator,
)
from pydantic.dataclasses import dataclass

from agents.network.architectures import ARCHITECTURES
from agents.network.dense_design import DENSE
from agents.network.design import (
    FIRST_ARCHITECTURE,
    FIRST_FEATURES,
    check_features,
    check_groups,
    check_hidden,
)
from agents.policies.play_outs import HORIZONS
from agents.policies.sampled import DEFAULT_TEMPERATURE
from agents.training.defaults import ALGORITHM_DEFAULTS, DEFAULT_MINUTES, FINE_TUNING_SHARE, tuned_defaults
from gnak_env import SEATS, Rules
from gnak_env.checks import check_keys, check_name, check_seed, shown, unknown
from gnak_env.jit.threads import MAX_THREADS

MOST_ROWS_OF_GATED, MOST_ROWS_OF_A_TORCH_NETWORK = 3_200_000, 2**23  # that an iteration holds
MAX_CURVE_POINTS = 2000
PRECISIONS = ("auto", "float32", "bfloat16")
CRITICS = ("own", "state")
_ROWS_OF_A_STEP = {"mappo": 8}  # it keeps all the turns of a decision
# A description completes the message "NAME must be ...". The validators of our own give their own messages.
_TEXT = Field(description="text")
_POLICIES = Field(description="a policy's name, or a list of names")
_Names = Annotated[
    tuple[str, ...],
    Field(min_length=1),
    BeforeValidator(lambda names: tuple(names) if isinstance(names, list) else names),
]


def _integer(low: int, high: int) -> Any:
    return Field(ge=low, le=high, description=f"an integer from {low:,} to {high:,}")


def _number(low: float, high: float) -> Any:
    return Field(ge=low, le=high, description=f"a number from {low:g} to {high:g}")


def _one_of(kind: str, names: Collection[str]) -> PlainValidator:
    return PlainValidator(lambda value: check_name(kind, value, names))


def _check_architecture(name: object) -> str:
    return check_name("architecture", name, [*ARCHITECTURES, DENSE])


def _as_list(names: object) -> object:
    return [names] if isinstance(names, str) else names


def _as_rules(rules: Any) -> Rules:
    return rules if isinstance(rules, Rules) else Rules.from_dict(rules)


def _check_optimizer(name: object) -> str:
    classes: dict[str, Any] = {
        key: each for key, each in vars(torch.optim).items() if isinstance(each, type) and key != "Optimizer"
    }
    known = {key.lower(): key for key, each in classes.items() if issubclass(each, torch.optim.Optimizer)}
    if (found := known.get(str(name).strip().lower())) is None:
        raise unknown("optimizer", name, known.values())
    if inspect.signature(classes[found].step).parameters["closure"].default is not None:
        raise ValueError(f"the optimizer {found} needs a closure, so it cannot learn from one pass over each batch")
    return found


def _check_arguments(setting: str, arguments: object) -> dict[str, Any]:
    """As they will be read back from the run, so that the constructor gets the same values every time."""
    try:
        if isinstance(arguments, Mapping):
            return json.loads(json.dumps(dict(arguments), allow_nan=False, default=lambda array: array.tolist()))
    except (AttributeError, TypeError, ValueError):
        pass
    raise ValueError(f"{setting} must map names to what JSON can hold, not be {shown(arguments)}")


@dataclass(frozen=True, config=ConfigDict(strict=True))
class Settings:
    """docs/training.md explains each one. `Settings.from_dict` fills in the defaults of the algorithm."""

    hidden: Annotated[tuple[int, ...], PlainValidator(check_hidden)]
    learning_rate: Annotated[float, _number(1e-9, 1e30)]
    batch_size: Annotated[int, _integer(2, 2**18)]
    games: Annotated[int, _integer(1, 2**17)]
    trace_decay: Annotated[float, _number(0, 1)]

    algo: str = "td"
    team: Annotated[str, _one_of("team", SEATS)] = "prune"
    seed: Annotated[int, PlainValidator(check_seed)] = 0
    steps: Annotated[int | None, _integer(0, 10**13)] = None
    minutes: Annotated[float | None, _number(1e-6, 10**6)] = None
    rules: Annotated[Rules, PlainValidator(_as_rules)] = field(default_factory=Rules)
    opponent: Annotated[str | _Names | None, _POLICIES] = None
    partner: Annotated[str | _Names | None, _POLICIES] = None
    starts: Annotated[str | None, Field(description="a file, or a list of positions")] = None
    init: Annotated[str | None, _TEXT] = None
    device: Annotated[str, _TEXT, StringConstraints(strip_whitespace=True, to_lower=True)] = "cpu"
    threads: Annotated[int, _integer(1, MAX_THREADS)] = 2
    blocks: Annotated[int, _integer(1, 64)] = 2
    checkpoint_seconds: Annotated[float, _number(0, 10**6)] = 30.0
    curve_opponents: Annotated[_Names, _POLICIES, BeforeValidator(_as_list)] = ("greedy",)
    curve_steps: Annotated[int | None, _integer(1, 10**13)] = None
    curve_games: Annotated[int | None, _integer(2, 10**6)] = None
    snapshots: Annotated[int | None, _integer(1, 10**13)] = None
    pool_share: Annotated[float, _number(0, 1)] = 0.0
    pool_size: Annotated[int, _integer(1, 64)] = 8
    architecture: Annotated[str, PlainValidator(_check_architecture)] = FIRST_ARCHITECTURE
    features: Annotated[tuple[str, ...], PlainValidator(check_features)] = FIRST_FEATURES
    hide_features: Annotated[tuple[str, ...], PlainValidator(partial(check_groups, "hide_features"))] = ()
    game_growth: Annotated[int, _integer(0, 2**17)] = 0
    optimizer: Annotated[str, PlainValidator(_check_optimizer)] = "Adam"
    optimizer_args: Annotated[Mapping[str, Any], PlainValidator(partial(_check_arguments, "optimizer_args"))] = field(
        default_factory=dict
    )
    epochs: Annotated[int, _integer(1, 100)] = 1
    weight_decay: Annotated[float, _number(0, 100)] = 0.0
    dense_rate: Annotated[float, _number(1e-6, 100)] = 1.0
    damping: Annotated[float, _number(1e-12, 1)] = 1e-8

    temperature: Annotated[float, _number(0, 100)] = DEFAULT_TEMPERATURE
    turns_per_card: Annotated[int, _integer(0, 1000)] = 0
    lookahead: Annotated[float, _number(0, 1)] = 0.0
    horizon: Annotated[str, _one_of("horizon", HORIZONS)] = "choice"
    gap_weight: Annotated[float, _number(0, 10**6)] = 16.0
    averaging: Annotated[float, _number(0, 1)] = 0.0
    noise_weighting: Annotated[float, _number(0, 2)] = 0.0
    between_hands: Annotated[bool, Field(description="true or false")] = False

    network: Annotated[str | None, _TEXT] = None
    network_args: Annotated[Mapping[str, Any], PlainValidator(partial(_check_arguments, "network_args"))] = field(
        default_factory=dict
    )
    precision: Annotated[str, _one_of("precision", PRECISIONS)] = "auto"
    compile: Annotated[bool, Field(description="true or false")] = False
    max_gradient_norm: Annotated[float, _number(0, 10**6)] = 1.0
    auxiliary_weight: Annotated[float, _number(0, 100)] = 0.05

    rollout_steps: Annotated[int, _integer(2, 1024)] = 32
    clip_range: Annotated[float, _number(1e-6, 1)] = 0.2
    entropy_bonus: Annotated[float, _number(0, 10)] = 0.01
    critic: Annotated[str, _one_of("critic", CRITICS)] = "own"
    value_weight: Annotated[float, _number(0, 100)] = 1.0
    shaping: Annotated[float, _number(0, 10)] = 0.2

    @field_validator("*", mode="before")
    @classmethod
    def _from_numpy(cls, value: object) -> object:
        return value.item() if isinstance(value, np.generic) else value

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Settings":
        given = check_keys("the settings", values, [setting.name for setting in fields(cls)])
        algo = check_name("algorithm", given.get("algo", cls.algo), ALGORITHM_DEFAULTS)
        try:
            settings = cls(**{**ALGORITHM_DEFAULTS[algo], **given, "algo": algo})
        except ValidationError as error:
            raise _in_one_line(error, given) from None
        if settings.steps is not None and settings.minutes is not None:
            raise ValueError("give steps or minutes, not both")
        if settings.steps is None and settings.minutes is None:
            settings = replace(settings, minutes=DEFAULT_MINUTES)
        tuned = tuned_defaults(algo, settings.has_torch_network, settings.device, bool(settings.init), settings.rules)
        settings = replace(settings, **{name: value for name, value in tuned.items() if name not in given})
        if settings.init is not None and "learning_rate" not in given:
            settings = replace(settings, learning_rate=round(FINE_TUNING_SHARE * settings.learning_rate, 9))
        if settings.has_torch_network and algo == "ppo":
            network = "a network of your own" if settings.network else f"the architecture {DENSE}"
            raise ValueError(f"{network} is trained by td or mappo, not by ppo")
        if algo == "mappo" and not settings.temperature:
            raise ValueError("mappo's policy is a softmax, so its temperature must be above 0")
        if "lr" in settings.optimizer_args:
            raise ValueError("give the rate as learning_rate, and not as lr in optimizer_args")
        if settings.steps == 0 and settings.init is None:
            raise ValueError("steps must be at least 1, unless init gives the weights")
        if settings.steps and settings.curve_steps and settings.steps > MAX_CURVE_POINTS * settings.curve_steps:
            raise ValueError(f"a curve has at most {MAX_CURVE_POINTS:,} points after its first: raise curve_steps")
        if settings.rules.open_hands and "features" not in given:
            settings = replace(settings, features=(*settings.features, "open"))
        if "open" in settings.features and not settings.rules.open_hands:
            raise ValueError("the feature group open needs the rule open_hands")
        if (held := settings.blocks * settings.rows_in_a_block) > settings.most_rows:
            raise ValueError(
                f"an iteration would hold about {held:,} rows, and the limit is {settings.most_rows:,}: "
                "lower games, rollout_steps or blocks"
            )
        return settings

    def share_spent(self, steps: int, seconds: float) -> float:
        """Of the budget."""
        if self.steps is not None:
            return steps / self.steps if self.steps else 1
        return seconds / 60 / (self.minutes or math.inf)

    @property
    def has_torch_network(self) -> bool:
        return self.network is not None or self.architecture == DENSE

    @property
    def rows_in_a_block(self) -> int:
        return self.games * self.rollout_steps * _ROWS_OF_A_STEP.get(self.algo, 1)

    @property
    def most_rows(self) -> int:
        return MOST_ROWS_OF_A_TORCH_NETWORK if self.has_torch_network else MOST_ROWS_OF_GATED

    @property
    def advice_on_games(self) -> str:
        return f"lower games (now {self.games:,}) or rollout_steps"

    @property
    def spreads_learning(self) -> bool:
        """Whether torch may use several threads. Its sums then depend on their number, so a budget in steps may not."""
        return self.minutes is not None and self.algo != "ppo"

    @property
    def learning_threads(self) -> int:
        """A few cores do more playing games than sharing such small tensors. Many would wait for the learner."""
        return max(self.threads // 2, 1) if self.spreads_learning else 1


def _in_one_line(error: ValidationError, given: Mapping[str, Any]) -> ValueError:
    first = error.errors()[0]
    if first["type"] == "value_error":
        return first["ctx"]["error"]
    name = str(first["loc"][0])
    wanted = Settings.__pydantic_fields__[name].description  # type: ignore[attr-defined]
    return ValueError(f"{name} must be {wanted}, not {shown(given[name])}")
