"""Users' functions and objects as policies."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from agents.policies.base import Policy
from gnak_env import SEATS, Game, Rules
from gnak_env.checks import shown
from gnak_env.engine import Array
from gnak_env.engine.events import SEAT
from gnak_env.game import past_of
from gnak_env.play.players import (
    check_player,
    check_plays_under,
    has_memory,
    is_stateless,
    name_of,
    seat_to_move,
    takes_games,
)
from gnak_env.play.runner import ask_one

_MOST_FOLLOWED = 1024  # agents that a policy keeps for the games that it is asked about directly
_FORWARDED = "probabilities", "rate_batch", "value", "logits", "rows_at_once", "values_by_chance", "rates_by_chance"


class ObjectPolicy(Policy):
    """A user's object with `act(game)`."""

    games_at_once = 64

    def __init__(self, player: Any) -> None:
        self.player, self.name = player, name_of(player)
        self.is_stateless = is_stateless(player)
        self.games_at_once = getattr(player, "games_at_once", self.games_at_once)
        self.trained_rules = player.trained_rules if isinstance(player, Policy) else ()

    def act(self, game: Game) -> int:
        return self.player.act(game)

    def rate(self, game: Game) -> dict[int, float]:
        return self.player.rate(game) if hasattr(self.player, "rate") else super().rate(game)

    def check_rules(self, rules: Rules) -> None:
        if hasattr(self.player, "check_rules"):
            self.player.check_rules(rules)


class FunctionPolicy(ObjectPolicy):
    """A user's function `(observations, masks) -> actions`, or object with `act_batch`."""

    games_at_once = 1024

    def __call__(self, observations: ArrayLike, masks: ArrayLike) -> Any:
        if callable(self.player):
            return self.player(observations, masks)
        generator = vars(self).setdefault("_generator", np.random.default_rng(0))
        seeds = generator.integers(2**32, size=len(np.asarray(masks)), dtype=np.uint64)
        return self.player.act_batch(observations, masks, seeds)

    def act_batch(self, observations: Array, masks: Array, seeds: Array) -> Any:
        if hasattr(self.player, "act_batch"):
            return self.player.act_batch(observations, masks, seeds)
        return self(observations, masks)

    def act(self, game: Game) -> int:
        return ask_one(self, game)


class MemoryPolicy(ObjectPolicy):
    """A user's object with `initial_memory` and `act_with_memory`."""

    games_at_once = 1024

    def initial_memory(self, count: int) -> Any:
        return self.player.initial_memory(count)

    def act_with_memory(self, observations: Array, masks: Array, events: Array, memory: Any) -> Any:
        return self.player.act_with_memory(observations, masks, events, memory)

    def act(self, game: Game) -> int:
        """It first goes through the seat's earlier decisions in the game, to build its memory."""
        return ask_one(self, game)


def wrap(player: Any) -> ObjectPolicy:
    check_player("a policy", player)
    return (MemoryPolicy if has_memory(player) else ObjectPolicy if takes_games(player) else FunctionPolicy)(player)


def as_policy(player: Any) -> Policy:
    return player if isinstance(player, Policy) else wrap(player)


class PerSeat(Policy):
    """Gives each seat a policy of its own from `factory()`, which is never copied.

    A new batch policy is made for each match, and a new `act(game)` agent for each game, so load a model outside
    the factory. Whatever the policies share, such as a global variable, stays shared.
    """

    def __init__(self, factory: Callable[[], Any]) -> None:
        if not callable(factory):
            raise ValueError(f"PerSeat takes a class or a function that makes a policy, not {shown(factory)}")
        self._factory = factory
        self._hold(as_policy(factory()))

    def _hold(self, unseated: Policy) -> None:
        self._copies: dict[int, Policy] = {}
        self.unseated = unseated
        """The one that answers a direct call on a batch, which names no seat."""
        for fact in ("name", "argument_sha256", "trained_rules", "is_stateless", "games_at_once"):
            setattr(self, fact, getattr(self.unseated, fact))

    @property
    def sha256(self) -> str | None:  # type: ignore[override]
        return self.unseated.sha256

    @property
    def files(self) -> Mapping[Path, str]:  # type: ignore[override]
        return self.unseated.files

    def _make(self, seat: int) -> Policy:
        return as_policy(self._factory())

    def new_for_seat(self, seat: int) -> Policy:
        if self.is_stateless:
            return self.unseated
        # An environment that an earlier release pickled has the agents of its game here.
        return self._copies.pop(seat) if takes_games(self) and seat in self._copies else self._make(seat)

    def copy_for_seat(self, seat: int) -> Policy:
        if takes_games(self) and not self.is_stateless:
            return self  # which is then asked for an agent in each game
        if seat not in self._copies:
            self._copies[seat] = self.new_for_seat(seat)
        return self._copies[seat]

    def for_new_match(self) -> Policy:
        fresh = object.__new__(type(self))
        vars(fresh).update(vars(self), _copies={}, _followed={})
        for seat in range(len(SEATS)):  # now, since a Ray worker may lack the factory's files
            fresh.copy_for_seat(seat)
        return fresh

    def act(self, game: Game) -> int:
        """The action for the seat to move. An agent goes on only in a game that continues what it has seen."""
        seat = SEATS.index(seat_to_move(game))
        if self.is_stateless or not takes_games(self):
            return self.copy_for_seat(seat).act(game)
        followed, seen = vars(self).setdefault("_followed", {}), _seen_by(seat, game)
        earlier = (key for key in list(followed) if len(key[0]) < len(seen) and seen.startswith(key[0]))
        agent = followed.pop(max(earlier, default=None), None) or self.new_for_seat(seat)
        action = agent.act(game)
        followed[seen, id(agent)] = agent
        for oldest in list(followed)[:-_MOST_FOLLOWED]:
            followed.pop(oldest, None)
        return action

    def rate(self, game: Game) -> dict[int, float]:
        seat = SEATS.index(seat_to_move(game))
        return (self.new_for_seat(seat) if takes_games(self) else self.copy_for_seat(seat)).rate(game)

    def check_rules(self, rules: Rules) -> None:
        for policy in (self.unseated, *self._copies.values()):
            check_plays_under(policy, rules)

    def __call__(self, observations: ArrayLike, masks: ArrayLike) -> Any:
        return self.unseated(observations, masks)  # type: ignore[operator]

    def __getattr__(self, name: str) -> Any:
        if name in _FORWARDED:
            return getattr(unwrapped(self), name)
        if name not in ("act_batch", "initial_memory", "act_with_memory"):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return getattr(self.unseated, name)


def _seen_by(seat: int, game: Game) -> bytes:
    """The seat, who moved first, and its history. At its next decision in the same game, these bytes go on."""
    past = past_of(game)
    known = past.known_to(seat, past.states)
    first = past.log[0, SEAT] if past.length else seat
    return bytes([seat, first]) + b"".join(known.openings or ()) + known.log[: known.length].tobytes()


def unwrapped(policy: Any) -> Any:
    """The user's own object, or the built-in policy, behind our wrappers."""
    while isinstance(policy, PerSeat | ObjectPolicy):
        policy = policy.unseated if isinstance(policy, PerSeat) else policy.player
    return policy
