"""Partners that differ on purpose: a network with habits. Each name of ours is frozen, as the built-in policies are.

The habits are in what it gives, a reading of the card that it gets, a taste for eating, and noise.
"""

from collections.abc import Callable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agents.policies.base import ScoringPolicy, digest_of
from agents.policies.custom import unwrapped
from agents.policies.gumbel import softmax, with_second_choice
from agents.policies.network import NetworkPolicy
from agents.policies.whole_turn import best_by_action, turns_within
from gnak_env import CARDS, Rules
from gnak_env.checks import shown
from gnak_env.engine import Array, draw, kernel, layout
from gnak_env.engine.actions import ACTION_CARD
from gnak_env.engine.afterstates import WORTH_CHOOSING
from gnak_env.engine.state import ACE, EXCHANGING, KING, NUM_PAWNS, NUM_RANKS, NUM_SEATS, STORE
from gnak_env.play.players import name_of
from gnak_env.results import Turns, list_turns, views_of

STRENGTH = 3.0  # logits: more than nearly any difference that the champion sees between two turns
_MOST_LOGITS = 1000  # beyond that, a score has no digits left for the network's part

Habit = Callable[[Array, Array, Array], Any]


class Style(NamedTuple):
    gives: str = ""  # ranks that it prefers to give
    signals: bool = False  # it gives those only while it holds an A or a K, and other ranks otherwise
    waits_on: str = ""  # ranks that it takes for a request to hold back, when it is given one
    aggression: float = 0.0  # logits for each of the opponents' pawns that a turn eats
    noise: float = 0.0  # in logits
    strength: float = STRENGTH  # of the habits of giving and of holding back
    habit: Habit | None = None  # more logits for each turn, from its observation, first action and afterstate


STYLES = {
    # For training.
    "partner-timid": Style(gives="2 3 5", waits_on="2 3 5 6", aggression=-0.2),
    "partner-formal": Style(gives="2 6 8 10 Q", signals=True, waits_on="8 10 Q K"),
    # For testing, in suite v1.
    "partner-wary": Style(gives="3 5 7 9", signals=True, waits_on="3 5 7 9 J"),
    "partner-fierce": Style(gives="7 J", waits_on="6 8 9 10", aggression=0.3),
    "partner-novice": Style(gives="8 9 10 Q", waits_on="A J 7 -4", noise=0.1),
}


def ranks_named(what: str, names: object) -> Array:
    """For each rank, whether a text such as "2 3 J" names it."""
    if not isinstance(names, str):
        raise ValueError(f'{what} must name ranks in one text, such as "2 3 J", not be {shown(names)}')
    for name in (listed := names.upper().replace(",", " ").split()):
        if name not in CARDS:
            raise ValueError(f"unknown card {shown(name)} in {what}: choose from {', '.join(CARDS)}")
    return np.isin(CARDS, listed)


class OnAnyBoard(NetworkPolicy):
    """A network on boards that it was not trained for too. A feature means the same on every board."""

    def __init__(self, network: NetworkPolicy) -> None:
        vars(self).update(vars(network), trained_rules=())

    def check_rules(self, rules: Rules) -> None:
        pass

    def logits(self, observations: Array, turns: Turns) -> Array:
        return self.score(self.design.encode(turns.afterstates), turns.rows)


class WithHabits(ScoringPolicy):
    games_at_once = 512

    def __init__(self, network: Any, style: Style, name: str, seed: int = 0) -> None:
        super().__init__(seed)
        self._network = unwrapped(network)
        if not callable(getattr(self._network, "logits", None)):
            raise ValueError(f"a partner needs a network or an AfterstatePolicy, and {name_of(network)} is neither")
        self._gives, self._waits_on = ranks_named("gives", style.gives), ranks_named("waits_on", style.waits_on)
        self.name, self._style = name, _checked(style)
        self.is_stateless = self._network.is_stateless and style.habit is None
        self.argument_sha256, self.trained_rules = self._network.argument_sha256, self._network.trained_rules

    @property
    def sha256(self) -> str | None:  # type: ignore[override]
        """None with a user's function or subclass, whose code it does not know."""
        style, inner = self._style, self._network.sha256
        if not inner or style.habit or not type(self).__module__.startswith("agents."):
            return None
        if ours := next((name for name, each in STYLES.items() if each == style), None):
            return digest_of(ours, inner)
        ranks, logits = (self._gives.tolist(), self._waits_on.tolist()), (style.aggression, style.noise, style.strength)
        return digest_of("partner", ranks, style.signals, logits, inner)

    @property
    def files(self) -> Mapping[Path, str]:  # type: ignore[override]
        return self._network.files

    def check_rules(self, rules: Rules) -> None:
        self._network.check_rules(rules)

    def _score(self, observations: Array, seeds: Array, scores: Array) -> None:
        scores[:] = self._scores_of(observations, seeds, list_turns(observations, WORTH_CHOOSING))

    def _scores_within(self, observations: Array, seeds: Array, allowed: Array) -> Array:
        return self._scores_of(observations, seeds, turns_within(observations, allowed))

    def _weigh(self, observations: Array, allowed: Array) -> Array:
        if not (noise := self._style.noise):
            return super()._weigh(observations, allowed)
        first = softmax(self._scores_of(observations, None, list_turns(observations, WORTH_CHOOSING)), noise)
        if not first[~allowed].any():
            return first
        second = softmax(self._scores_of(observations, None, turns_within(observations, allowed)), noise)
        return with_second_choice(first, second, allowed)

    def _scores_of(self, observations: Array, seeds: Array | None, turns: Turns) -> Array:
        """With no seeds, the noise is left out."""
        logits, noise = self._network.logits(observations, turns), np.zeros(len(turns.rows))
        if seeds is not None:
            _draw_noise(seeds, turns.rows, turns.actions, noise)
        liking = logits + self._style.noise * noise + self._habits(observations, turns)
        if self._style.habit:
            liking = liking + self._own_habit(self._style.habit, observations, turns)
        return best_by_action(len(observations), turns, liking)

    def _own_habit(self, habit: Habit, observations: Array, turns: Turns) -> Array:
        after = views_of(turns.afterstates, observations.shape[1])
        logits = np.asarray(habit(observations[turns.rows], turns.actions.astype(np.int64), after), np.float64)
        if logits.shape != (len(after),):
            raise ValueError(f"habit must give a number for each of {len(after)} turns, not the shape {logits.shape}")
        if not (np.abs(logits) <= _MOST_LOGITS).all():
            raise ValueError(f"habit must give numbers from {-_MOST_LOGITS:,} to {_MOST_LOGITS:,}")
        return logits

    def _habits(self, observations: Array, turns: Turns) -> Array:
        style, seen, cards = self._style, observations[:, : layout.TRACK][turns.rows], ACTION_CARD[turns.actions]
        has_entry_card = seen[:, layout.HAND + ACE] + seen[:, layout.HAND + KING] > 0
        as_gift = self._gives[cards] == (has_entry_card | (not style.signals))

        received = seen[:, layout.RECEIVED : layout.RECEIVED + NUM_RANKS]
        before = seen[:, layout.PAWNS : layout.PAWNS + NUM_SEATS * NUM_PAWNS].reshape(-1, NUM_SEATS, NUM_PAWNS)
        after = turns.afterstates["pawns"]
        eaten = (after[:, 1::2] == STORE).sum(axis=(1, 2)) - (before[:, 1::2] == STORE).sum(axis=(1, 2))
        stir = np.abs((after[:, ::2] - before[:, ::2]).sum(axis=(1, 2))) / NUM_RANKS  # of its team's progress
        in_play = style.aggression * eaten - style.strength * stir * (received @ self._waits_on)
        return np.where(seen[:, layout.PHASE] == EXCHANGING, style.strength * as_gift, in_play)


def _checked(style: Style) -> Style:
    logits: dict[str, Any] = {}
    for name, low in (("aggression", -_MOST_LOGITS), ("noise", 0), ("strength", 0)):
        if not isinstance(value := getattr(style, name), Real) or not low <= float(value) <= _MOST_LOGITS:
            raise ValueError(f"{name} must be a number from {low:,} to {_MOST_LOGITS:,}, not {shown(value)}")
        logits[name] = float(value)
    if not isinstance(style.signals, bool | np.bool_):
        raise ValueError(f"signals must be true or false, not {shown(style.signals)}")
    if style.signals and not ranks_named("gives", style.gives).any():
        raise ValueError("signals needs gives: the ranks that say that it holds an A or a K")
    if style.habit is not None and not callable(style.habit):
        raise ValueError(f"habit must be a function (before, actions, after) -> logits, not {shown(style.habit)}")
    return style._replace(signals=bool(style.signals), **logits)


@kernel
def _draw_noise(seeds: Array, rows: Array, actions: Array, noise: Array) -> None:
    """Gumbel noise, for each action."""
    for turn in range(len(rows)):
        uniform = ((draw(seeds[rows[turn]], actions[turn]) >> np.uint64(11)) + 0.5) / 2**53
        noise[turn] = -np.log(-np.log(uniform))
