"""A policy that gets its partner's gift, and is not told which of its cards that was."""

from typing import Any

import numpy as np

from agents.evaluation.teams import Team
from agents.policies.base import Policy
from agents.policies.custom import for_a_match
from gnak_env import Game
from gnak_env.checks import check_integers
from gnak_env.engine import Array, layout
from gnak_env.engine.state import EXCHANGING, NUM_RANKS
from gnak_env.play.players import at_seat, has_memory, takes_games
from gnak_env.play.runner import ask_one


class Untold(Policy):
    """One copy gives and another plays, so that the one that plays has never seen the hand without the gift."""

    def __init__(self, giver: Any, player: Any) -> None:
        self._giver, self._player = giver, player
        self.name, self.is_stateless, self.games_at_once = player.name, player.is_stateless, player.games_at_once

    def anew(self) -> Policy:
        return Untold(for_a_match(self._giver), for_a_match(self._player))

    def copy_for_seat(self, seat: int) -> Policy:
        return self if self.is_stateless else Untold(at_seat(self._giver, seat), at_seat(self._player, seat))

    def act_batch(self, observations: Array, masks: Array, seeds: Array) -> Array:
        blanked, is_gift = observations.copy(), observations[:, layout.PHASE] == EXCHANGING
        blanked[:, layout.RECEIVED : layout.RECEIVED + NUM_RANKS] = 0
        actions = np.empty(len(blanked), np.int64)
        for policy, rows in ((self._giver, is_gift), (self._player, ~is_gift)):
            if rows.any():
                answer = policy.act_batch(blanked[rows], masks[rows], seeds[rows])
                actions[rows] = check_integers("actions", answer, int(rows.sum()), np.int64)
        return actions

    def act(self, game: Game) -> int:
        return ask_one(self, game)


def why_not_untold(team: Team) -> str | None:
    """A member that could find the gift anyway would seem to lose nothing."""
    for member in team.members:
        if has_memory(member):
            return f"{member.name} has a memory, in which it could keep its hand from before the exchange"
        if takes_games(member):
            return f"{member.name} is handed a Game, whose history shows the gift"
    return None


def untold(team: Team) -> Team:
    first, second = (Untold(member, member) for member in team.members)
    return team._replace(members=(first, first if team.is_one_policy else second))
