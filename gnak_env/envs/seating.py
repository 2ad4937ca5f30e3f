"""Who plays which seat, when a learner is on one team."""

from collections.abc import Sequence
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from gnak_env.checks import check_name
from gnak_env.engine.state import NUM_SEATS, Array
from gnak_env.game import Game
from gnak_env.migrations import upgrade_seating
from gnak_env.play.draws import draw_indices
from gnak_env.play.players import (
    Player,
    as_choices,
    check_can_start,
    check_player,
    check_plays_under,
    is_several,
    members_of,
)
from gnak_env.play.runner import Lineup
from gnak_env.rules import SEATS, Rules

Players: TypeAlias = Player | Sequence[Any] | None
"""A tuple is a team, whose first member has prune or blanc. Of a list, each game draws one by its seed."""


class Seating:
    """Who plays which seat. With no partner the learner plays two. With no opponent the others play at random."""

    def __init__(self, team: str, opponent: Players, partner: Players, rules: Rules) -> None:
        team = check_name("team", team, SEATS)
        for role, given in (("opponent", opponent), ("partner", partner)):
            if not as_choices(given):
                raise ValueError(f"a list for {role} must hold at least one policy")
            for choice in () if given is None else as_choices(given):
                for player in members_of(choice):
                    check_player(role, player)
                    check_plays_under(player, rules)
                    check_can_start(player)
        self._place(team, opponent, partner)

    def _place(self, team: str, opponent: Any, partner: Any) -> None:
        self.team, self.seat = team, SEATS.index(team)
        self.opponent: Players = list(opponent) if is_several(opponent) else opponent
        self.partner: Players = list(partner) if is_several(partner) else partner
        rivals, self._mates = as_choices(opponent), as_choices(partner)
        self._lists = {
            role: (np.ones(len(players)), purpose)
            for purpose, (role, players) in enumerate((("opponent", opponent), ("partner", partner)))
            if is_several(players)
        }
        self.has_policies = opponent is not None or partner is not None
        self.has_lists = bool(self._lists)
        self.random_seats = sum(1 << (self.seat + place) % NUM_SEATS for place in (1, 3)) if opponent is None else 0
        self.lineups: list[Lineup] = [
            [(None, rival, mate, rival)[(seat - self.seat) % NUM_SEATS] for seat in range(NUM_SEATS)]
            for rival, mate in product(rivals, self._mates)
        ]
        """One for each opponent and partner that can be drawn."""

    def __getstate__(self) -> dict[str, Any]:
        return {"team": self.team, "opponent": self.opponent, "partner": self.partner}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """It calls no player, since one may still be half unpickled."""
        self._place(**upgrade_seating(state))

    def draw_lineups(self, seeds: Array) -> Array:
        drawn, first = self.draws(seeds), np.zeros(len(seeds), np.int64)
        return drawn.get("opponent", first) * len(self._mates) + drawn.get("partner", first) if drawn else first

    def draws(self, seeds: Array) -> dict[str, Array]:
        """For the infos: where a role has a list, which of it each game has."""
        return {role: draw_indices(seeds, weights, purpose) for role, (weights, purpose) in self._lists.items()}

    def changed(self, opponent: Players, partner: Players, rules: Rules) -> "Seating":
        """With other players, who can take over the games under way."""
        seating = Seating(self.team, opponent, partner, rules)
        if (partner is None) != (self.partner is None):
            raise ValueError("a partner can be replaced, but not added or removed")
        return seating

    def check_running(self, game: Game) -> None:
        if game.to_move is None:
            raise ValueError(f"from this position the game ended before {self.team}'s first decision")


class HasPlayers:
    """How the team environments change their players: by a call, or by an attribute, as `set_attr` does."""

    rules: Rules
    _seating: Seating
    _seats_policies = True  # so an agent that holds it shares it, or each copy would hold copies of the earlier ones

    def set_players(self, opponent: Players, partner: Players = None) -> None:
        raise NotImplementedError

    @property
    def opponent(self) -> Players:
        """Who plays the other team. Setting it calls `set_players`."""
        return self._seating.opponent

    @opponent.setter
    def opponent(self, opponent: Players) -> None:
        self.set_players(opponent, self.partner)

    @property
    def partner(self) -> Players:
        """Who plays the seat across from the learner. Setting it calls `set_players`."""
        return self._seating.partner

    @partner.setter
    def partner(self, partner: Players) -> None:
        self.set_players(self.opponent, partner)
