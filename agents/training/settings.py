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

from agents.network.dense_design import DENSE
from agents.network.gated.design import (
    ARCHITECTURES,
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
    """The reference's table is made of these docstrings. `from_dict` fills in the defaults of the algorithm."""

    hidden: Annotated[tuple[int, ...], PlainValidator(check_hidden)]
    """The sizes of the hidden layers of `gated`."""
    learning_rate: Annotated[float, _number(1e-9, 1e30)]
    """The optimizer's first rate, which falls linearly to 1% of this over the budget. `Rprop` reads it only once."""
    batch_size: Annotated[int, _integer(2, 2**18)]
    """The decisions in one update. See docs/methods.md#sizes for other devices and more cores."""
    games: Annotated[int, _integer(1, 2**17)]
    """The games in a block. See docs/methods.md#sizes for other devices, more cores and shorter games."""
    trace_decay: Annotated[float, _number(0, 1)]
    """λ, of the returns and of PPO's advantages."""

    algo: str = "td"
    """The algorithm: `td`, `mappo` or `ppo`."""
    team: Annotated[str, _one_of("team", SEATS)] = "prune"
    """The side that learns, as any of the four colours. It matters only where someone else plays the other side."""
    seed: Annotated[int, PlainValidator(check_seed)] = 0
    """Decides the first weights, the deals and the exploration."""
    steps: Annotated[int | None, _integer(0, 10**13)] = None
    """The budget, in decisions learned from. With `init` it may be 0."""
    minutes: Annotated[float | None, _number(1e-6, 10**6)] = None
    """The budget in time, in place of `steps`."""
    rules: Annotated[Rules, PlainValidator(_as_rules)] = field(default_factory=Rules)
    """The options of docs/rules.md. By default those of the runs named as `init`, `opponent` or `partner`, which must
    then agree, or else the full game."""
    opponent: Annotated[str | _Names | None, _POLICIES] = None
    """A policy or a team to play against, in place of self-play. Of a list, each game draws one."""
    partner: Annotated[str | _Names | None, _POLICIES] = None
    """The same for the team's other seat, so that only the seat `team` learns. With no `opponent`, the other team plays
    the network."""
    starts: Annotated[str | None, Field(description="a file, or a list of positions")] = None
    """A record file or a list of positions for the games to begin from: see docs/positions.md#starts. The learning
    curve is still measured from the opening."""
    init: Annotated[str | None, _TEXT] = None
    """The weights to start from: a champion, a run folder or a weights file. See docs/training.md#fine-tuning."""
    device: Annotated[str, _TEXT, StringConstraints(strip_whitespace=True, to_lower=True)] = "cpu"
    """`cpu`, `cuda` or `mps`. A torch network plays and learns there. `gated` learns there, and plays on the CPU."""
    threads: Annotated[int, _integer(1, MAX_THREADS)] = 2
    """The threads that play games. By default one for each core that the job's affinity and quota allow."""
    blocks: Annotated[int, _integer(1, 64)] = 2
    """The blocks of games in an iteration. See docs/methods.md#sizes for more cores."""
    checkpoint_seconds: Annotated[float, _number(0, 10**6)] = 30.0
    """The time between checkpoints."""
    curve_opponents: Annotated[_Names, _POLICIES, BeforeValidator(_as_list)] = ("greedy",)
    """The policies or teams that the learning curve is measured against. Each gets a curve."""
    curve_steps: Annotated[int | None, _integer(1, 10**13)] = None
    """The decisions between the curve's points. By default a tenth of `steps`, or a twentieth from 3 million on. With a
    budget in minutes, about 16 points follow the clock."""
    curve_games: Annotated[int | None, _integer(2, 10**6)] = None
    """The games of a point. By default one for each 3,000 decisions between points, from 100 to 4,000."""
    snapshots: Annotated[int | None, _integer(1, 10**13)] = None
    """Keep the policy after each iteration that passes a multiple of so many decisions, and at the end."""
    pool_share: Annotated[float, _number(0, 1)] = 0.0
    """The share of self-play games in which the other team is a past version."""
    pool_size: Annotated[int, _integer(1, 64)] = 8
    """How many past versions are kept. A run adds one 32 times."""
    architecture: Annotated[str, PlainValidator(_check_architecture)] = FIRST_ARCHITECTURE
    """The built-in network: `gated` or `dense`."""
    features: Annotated[tuple[str, ...], PlainValidator(check_features)] = FIRST_FEATURES
    """The feature groups of `gated`, which begin with `board`. With `init`, the default is that network's."""
    hide_features: Annotated[tuple[str, ...], PlainValidator(partial(check_groups, "hide_features"))] = ()
    """The groups among `features` whose weights are held at zero."""
    game_growth: Annotated[int, _integer(0, 2**17)] = 0
    """The games that a block begins with and gains in each iteration, since a new network changes fast. With 0, as
    with `init`, all play at once."""
    optimizer: Annotated[str, PlainValidator(_check_optimizer)] = "Adam"
    """Any class of `torch.optim` that needs no closure. `Muon` takes only matrices, so Adam takes the rest."""
    optimizer_args: Annotated[Mapping[str, Any], PlainValidator(partial(_check_arguments, "optimizer_args"))] = field(
        default_factory=dict
    )
    """The optimizer's keywords, such as `{"weight_decay": 0.01}`."""
    epochs: Annotated[int, _integer(1, 100)] = 1
    """The passes over each iteration's decisions."""
    weight_decay: Annotated[float, _number(0, 100)] = 0.0
    """How fast the weights of the features fade in `gated`."""
    dense_rate: Annotated[float, _number(1e-6, 100)] = 1.0
    """The share of `learning_rate` for the dense layers of `gated`. At 1, most of their units die in a long run."""
    damping: Annotated[float, _number(1e-12, 1)] = 1e-8
    """Adam's ε for the weights of the features in `gated`, which slows the rare ones."""

    temperature: Annotated[float, _number(0, 100)] = DEFAULT_TEMPERATURE
    """The scale of the Gumbel noise that explores, in logits."""
    turns_per_card: Annotated[int, _integer(0, 1000)] = 0
    """The ways to play a 7 or a J that the network scores in training, or 0 for all. It gets those that leave the
    greatest lead. In matches it scores all."""
    lookahead: Annotated[float, _number(0, 1)] = 0.0
    """TD's chance of trying a rival turn at a tie in an even game. See docs/methods.md#learning-from-search."""
    horizon: Annotated[str, _one_of("horizon", HORIZONS)] = "choice"
    """How far a rival turn is played: to the seat's next `choice`, or to the end of the `hand`."""
    gap_weight: Annotated[float, _number(0, 10**6)] = 16.0
    """The weight of the loss on the gaps to rival turns, against the cross-entropy of the values."""
    averaging: Annotated[float, _number(0, 1)] = 0.0
    """The share of the run so far that the moving average of the weights reaches back over."""
    noise_weighting: Annotated[float, _number(0, 2)] = 0.0
    """The power by which `gated` weighs noisy targets down, or 0 for none."""
    between_hands: Annotated[bool, Field(description="true or false")] = False
    """Whether the position between two hands has one value for all the seats."""

    network: Annotated[str | None, _TEXT] = None
    """A torch module of your own, as `file.py:Name` or in Python as the class. `ppo` trains none."""
    network_args: Annotated[Mapping[str, Any], PlainValidator(partial(_check_arguments, "network_args"))] = field(
        default_factory=dict
    )
    """The keywords of a torch network's constructor, such as `{"width": 256}`."""
    precision: Annotated[str, _one_of("precision", PRECISIONS)] = "auto"
    """Of a torch network: `float32`, `bfloat16`, or `auto` to follow the device."""
    compile: Annotated[bool, Field(description="true or false")] = False
    """Whether a torch network runs through `torch.compile`, which needs a C++ compiler and Python's headers."""
    max_gradient_norm: Annotated[float, _number(0, 10**6)] = 1.0
    """The norm to which each network's gradient is clipped, or 0 for none. `ppo` keeps the library's own."""
    auxiliary_weight: Annotated[float, _number(0, 100)] = 0.05
    """The weight of the auxiliary outputs' mean squared error. Above 0, `gated` gets such outputs while it trains."""

    rollout_steps: Annotated[int, _integer(2, 1024)] = 32
    """The steps that each game takes in an iteration. See docs/methods.md#sizes for shorter games."""
    clip_range: Annotated[float, _number(1e-6, 1)] = 0.2
    """How far PPO's ratio of probabilities may move from 1."""
    entropy_bonus: Annotated[float, _number(0, 10)] = 0.01
    """The weight of the policy's entropy in PPO's objective."""
    critic: Annotated[str, _one_of("critic", CRITICS)] = "own"
    """What the critic of `mappo` sees: the seat's `own` view, as in IPPO, or the `state` with all hands, as in
    MAPPO."""
    value_weight: Annotated[float, _number(0, 100)] = 1.0
    """The weight with which the policy of `mappo` also learns the returns. Textbook IPPO and MAPPO have 0."""
    shaping: Annotated[float, _number(0, 10)] = 0.2
    """The reward that `ppo` adds for 64 squares of lead."""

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
