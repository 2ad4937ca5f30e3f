"""A policy that gets its partner's gift, and is not told which of its cards that was: it is shown a decoy."""

from collections.abc import Callable
from typing import Any

import numpy as np

from agents.evaluation.gifts.decoys import GIVEN, Decoys, before_giving, with_decoy
from agents.evaluation.teams import Team
from agents.policies.base import Policy
from gnak_env import Game, Rules
from gnak_env.checks import check_integers
from gnak_env.engine import Array, layout
from gnak_env.engine.actions import GIVE
from gnak_env.engine.events import KIND, MOST_UNSEEN, NUM_FIELDS, RECEIVES
from gnak_env.engine.state import EXCHANGING, NUM_RANKS
from gnak_env.play.memory import as_kind_of
from gnak_env.play.players import at_seat, has_memory, new_for_seat, takes_games
from gnak_env.play.runner import ask_one


class Untold(Policy):
    """One copy gives and another plays, so that the one that plays has never seen the hand that was truly dealt."""

    def __init__(self, giver: Any, player: Any, decoys: Decoys, rules: Rules) -> None:
        self._giver, self._player, self._decoys, self._rules = giver, player, decoys, rules
        self.name, self.is_stateless, self.games_at_once = player.name, player.is_stateless, player.games_at_once

    def _with(self, copy_of: Callable[[Any], Any]) -> Policy:
        return type(self)(copy_of(self._giver), copy_of(self._player), self._decoys, self._rules)

    def for_new_match(self) -> Policy:
        return self._with(lambda policy: policy.for_new_match())

    def copy_for_seat(self, seat: int) -> Policy:
        return self if self.is_stateless else self._with(lambda policy: at_seat(policy, seat))

    def act(self, game: Game) -> int:
        return ask_one(self, game)

    def _by_copy(self, observations: Array, ask: Callable[[Any, Array], Any]) -> Array:
        """`ask(copy, rows)` gives the actions of those rows."""
        actions, is_gift = np.empty(len(observations), np.int64), observations[:, layout.PHASE] == EXCHANGING
        for policy, rows in ((self._giver, np.flatnonzero(is_gift)), (self._player, np.flatnonzero(~is_gift))):
            if len(rows):
                actions[rows] = check_integers("actions", ask(policy, rows), len(rows), np.int64)
        return actions


class UntoldGames(Untold):
    def new_for_seat(self, seat: int) -> Policy:
        return self._with(lambda policy: new_for_seat(policy, seat))

    def act(self, game: Game) -> int:
        return (self._giver if game.phase == "exchange" else self._player).act(self._decoys.in_game(game))


class UntoldBatches(Untold):
    def act_batch(self, observations: Array, masks: Array, seeds: Array) -> Array:
        retold = self._decoys.in_observations(observations)
        return self._by_copy(retold, lambda policy, rows: policy.act_batch(retold[rows], masks[rows], seeds[rows]))


class UntoldWithMemory(Untold):
    """Its memory forgets the choice of its gift. Once the decoy is known, it makes that choice again, as retold."""

    def initial_memory(self, count: int) -> tuple[Any, ...]:
        """The observation and the events of the last decision, and then the policy's own memory."""
        own, width = self._player.initial_memory(count), layout.observation_size(self._rules)
        self._is_tuple = isinstance(own, tuple)
        last = np.zeros((count, width), np.int8), np.zeros((count, MOST_UNSEEN, NUM_FIELDS), np.int8)
        return *last, *(own if self._is_tuple else [own])

    def act_with_memory(self, observations: Array, masks: Array, events: Array, memory: Any) -> tuple[Array, Any]:
        last_observations, last_events, *parts = memory

        def ask(policy: Any, rows: Array, *views: Array, remembers: bool = True) -> Any:
            own = tuple(part[rows] for part in parts)
            actions, new = policy.act_with_memory(*views, own if self._is_tuple else own[0])
            for part, values in zip(parts, new if self._is_tuple else [new], strict=True) if remembers else ():
                part[rows] = as_kind_of(part, values)
            return actions

        retold = self._decoys.in_observations(observations)
        if len(rows := np.flatnonzero((events[:, :, KIND] == RECEIVES).any(axis=1))):
            then, events_then = before_giving(last_observations[rows], last_events[rows], retold[rows])
            only_its_gift = np.zeros_like(masks[rows])
            only_its_gift[:, GIVE : GIVE + NUM_RANKS] = retold[rows, GIVEN]
            ask(self._player, rows, then, only_its_gift, events_then)
        views, in_play = (retold, masks, with_decoy(events, retold)), retold[:, layout.PHASE] != EXCHANGING
        actions = self._by_copy(
            retold, lambda policy, rows: ask(policy, rows, *(each[rows] for each in views), remembers=in_play[rows[0]])
        )
        return actions, (observations, events, *parts)


def untold(team: Team, seed: int, rules: Rules) -> Team:
    def of(member: Policy) -> Policy:
        kind = UntoldWithMemory if has_memory(member) else UntoldGames if takes_games(member) else UntoldBatches
        return kind(member, member, Decoys(seed), rules)

    first, second = map(of, team.members)
    return team._replace(members=(first, first if team.is_one_policy else second))
