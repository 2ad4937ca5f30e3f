"""Who plays which seat, when a learner is on one team."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from gnak_env.checks import check_name
from gnak_env.engine import loops
from gnak_env.engine.state import NUM_SEATS, Array
from gnak_env.game import Game
from gnak_env.play.copies import Copies, with_copies
from gnak_env.play.players import Player, check_player, check_plays_under
from gnak_env.play.runner import Lineup
from gnak_env.rules import SEATS, Rules

Players: TypeAlias = Player | Sequence[Player] | None
"""Of a list, each game draws one by its seed."""


def as_choices(players: Any) -> tuple[Any, ...]:
    return tuple(players) if isinstance(players, list | tuple) else (players,)


class Seating:
    """Who plays which seat. With no partner the learner plays two. With no opponent the others play at random."""

    def __init__(self, team: str, opponent: Players, partner: Players, rules: Rules) -> None:
        self._place(check_name("team", team, SEATS), opponent, partner)
        for role, given in (("opponent", opponent), ("partner", partner)):
            if not as_choices(given):
                raise ValueError(f"a list for {role} must hold at least one policy")
            for player in () if given is None else as_choices(given):
                check_player(role, player)
                check_plays_under(player, rules)

    def _place(self, team: str, opponent: Any, partner: Any) -> None:
        self.team, self.seat = team, SEATS.index(team)
        self.opponent: Players = tuple(opponent) if isinstance(opponent, list) else opponent
        self.partner: Players = tuple(partner) if isinstance(partner, list) else partner
        self.has_policies = opponent is not None or partner is not None
        self.has_lists = isinstance(self.opponent, tuple) or isinstance(self.partner, tuple)
        self.random_seats = sum(1 << seat for seat in self._seats_at(1, 3)) if opponent is None else 0
        self.copies: list[list[Any]] | None = None  # what is seated for each opponent and partner, once it is made

    def _seats_at(self, *places: int) -> list[int]:
        return [(self.seat + place) % NUM_SEATS for place in places]

    def stored(self) -> dict[str, Any]:
        """For a pickle. Of each opponent and partner, "copies" has those by seat, or None if it needs none."""
        copies = self.copies and [
            [each.by_seat if type(each) is Copies else None for each in role] for role in self.copies
        ]
        return {"team": self.team, "opponent": self.opponent, "partner": self.partner, "copies": copies}

    @classmethod
    def restored(cls, team: str, opponent: Players, partner: Players, copies: Any) -> "Seating":
        """The inverse of `stored`. It calls no player, since one may still be half unpickled."""
        seating = cls.__new__(cls)
        seating._place(team, opponent, partner)
        seating.copies = copies and [
            [Copies(player, own) if own else player for player, own in zip(as_choices(given), role, strict=True)]
            for given, role in zip((opponent, partner), copies, strict=True)
        ]
        return seating

    @property
    def lineups(self) -> list[Lineup]:
        """One for each opponent and partner that can be drawn."""
        return self._lineups_of(as_choices(self.opponent), as_choices(self.partner))

    @cached_property
    def copied_lineups(self) -> list[Lineup]:
        """What an environment seats: an object that may keep state has a copy for each of its seats."""
        self.copies = self.copies or [
            [with_copies(player, self._seats_at(*places)) for player in as_choices(given)]
            for given, places in ((self.opponent, (1, 3)), (self.partner, (2,)))
        ]
        return self._lineups_of(*self.copies)

    def copied_now(self) -> "Seating":
        """So that an object that cannot be copied is refused before anything has changed."""
        _ = self.copied_lineups
        return self

    def _lineups_of(self, rivals: Sequence[Any], mates: Sequence[Any]) -> list[Lineup]:
        return [
            [(None, rival, mate, rival)[(seat - self.seat) % NUM_SEATS] for seat in range(NUM_SEATS)]
            for rival, mate in product(rivals, mates)
        ]

    def draw_lineups(self, seeds: Array) -> Array:
        lineups = np.empty(len(seeds), np.int64)
        loops.draw_lineups(seeds, len(as_choices(self.opponent)), len(as_choices(self.partner)), lineups)
        return lineups

    def draws(self, seeds: Array) -> dict[str, Array]:
        """For the infos: where a role has a list, which of it each game has."""
        drawn = divmod(self.draw_lineups(seeds), len(as_choices(self.partner)))
        roles = zip(("opponent", "partner"), (self.opponent, self.partner), drawn, strict=True)
        return {role: indices for role, players, indices in roles if isinstance(players, tuple)}

    def changed(self, opponent: Players, partner: Players, rules: Rules) -> "Seating":
        """With other players, who can take over the games under way."""
        seating = Seating(self.team, opponent, partner, rules).copied_now()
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
