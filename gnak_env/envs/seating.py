"""A learner on one team, with policies in the other seats: what the team environments share."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from itertools import product
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from gnak_env.batch import GameBatch, StepResult
from gnak_env.checks import check_integers, check_name
from gnak_env.engine import loops
from gnak_env.engine.actions import NUM_ACTIONS
from gnak_env.engine.state import NOBODY, NUM_SEATS, Array
from gnak_env.envs.episodes import forfeits, start_episode, warn_of_forfeit
from gnak_env.game import Game, IllegalAction, seed_array
from gnak_env.play.copies import with_copies
from gnak_env.play.players import Player, check_player, check_plays_under
from gnak_env.play.runner import ONLY_GAME, BatchOfOne, Lineup, Runner, run_one
from gnak_env.render import RENDER_MODES, Renderer
from gnak_env.rules import SEATS, Rules

BATCH_RENDER_MODES = tuple(mode for mode in RENDER_MODES if mode != "human")


Players: TypeAlias = Player | Sequence[Player] | None
"""Of a list, each game draws one by its seed."""


def as_choices(players: Any) -> tuple[Any, ...]:
    return tuple(players) if isinstance(players, list | tuple) else (players,)


class Seating:
    """Who plays which seat. With no partner the learner plays two. With no opponent the others play at random."""

    _runner: Runner | None = None  # of the single game that it last played in
    has_lists = False

    def __init__(self, team: str, opponent: Players, partner: Players, rules: Rules) -> None:
        self.team = check_name("team", team, SEATS)
        self.seat = SEATS.index(self.team)
        self.bots: dict[int, Any] = {}
        self.random_seats = 0
        for role, given, places in (("opponent", opponent, (1, 3)), ("partner", partner, (2,))):
            seats = [(self.seat + place) % NUM_SEATS for place in places]
            if given is None:
                self.random_seats |= sum(1 << seat for seat in seats if role == "opponent")
                continue
            if not as_choices(given):
                raise ValueError(f"a list for {role} must hold at least one policy")
            for player in as_choices(given):
                check_player(role, player)
                check_plays_under(player, rules)
            self.bots |= dict.fromkeys(seats, tuple(given) if isinstance(given, list) else given)
            self.has_lists |= isinstance(given, list | tuple)

    @property
    def opponent(self) -> Players:
        return self.bots.get((self.seat + 1) % NUM_SEATS)

    @property
    def partner(self) -> Players:
        return self.bots.get((self.seat + 2) % NUM_SEATS)

    @property
    def lineups(self) -> list[Lineup]:
        """One for each opponent and partner that can be drawn."""
        return self._lineups_of(as_choices(self.opponent), as_choices(self.partner))

    @cached_property
    def copied_lineups(self) -> list[Lineup]:
        """What an environment seats: an object that may keep state has a copy for each of its seats."""
        left, across, right = ((self.seat + place) % NUM_SEATS for place in (1, 2, 3))
        rivals = [with_copies(rival, [left, right]) for rival in as_choices(self.opponent)]
        return self._lineups_of(rivals, [with_copies(mate, [across]) for mate in as_choices(self.partner)])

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

    def _lineup_in(self, game: Game) -> Lineup:
        return self.copied_lineups[self.draw_lineups(seed_array(game.seed))[0]]

    def changed(self, opponent: Players, partner: Players, rules: Rules) -> "Seating":
        """With other players, for the games under way."""
        seating = Seating(self.team, opponent, partner, rules).copied_now()
        if (partner is None) != (self.partner is None):
            raise ValueError("a partner can be replaced, but not added or removed")
        if self._runner:
            seating._runner, one = self._runner, cast(BatchOfOne, self._runner.batch)
            seating._runner.seat(seating._lineup_in(one.only))
            one._random_seats = seating.random_seats
        return seating

    def play_others(self, game: Game) -> None:
        """Play on until the learner is to move, or the game is over."""
        if self.random_seats:
            game._play_random_seats(self.random_seats)
        if self.bots:
            if self._runner is None or cast(BatchOfOne, self._runner.batch).only is not game:
                self._runner = run_one(game, self._lineup_in(game), self.random_seats)
            self._runner.play(ONLY_GAME)

    def start(self, seed: int, rules: Rules, options: Mapping[str, Any] | None) -> Game:
        game = start_episode(seed, rules, options)
        self.play_others(game)
        self.check_running(game)
        return game

    def check_running(self, game: Game) -> None:
        if game.to_move is None:
            raise ValueError(f"from this position the game ended before {self.team}'s first decision")


class HasPlayers:
    """How the team environments change their players: by a call, or by an attribute, as `set_attr` does."""

    rules: Rules
    _seating: Seating

    def set_players(self, opponent: Players, partner: Players = None) -> None:
        """Change the other seats' policies, in the games under way too, as self-play needs."""
        self._seating = self._seating.changed(opponent, partner, self.rules)

    @property
    def opponent(self) -> Players:
        return self._seating.opponent

    @opponent.setter
    def opponent(self, opponent: Players) -> None:
        self.set_players(opponent, self.partner)

    @property
    def partner(self) -> Players:
        return self._seating.partner

    @partner.setter
    def partner(self, partner: Players) -> None:
        self.set_players(self.opponent, partner)


class HasPlayersInBatch(HasPlayers):
    batch: "TeamBatch"

    def set_players(self, opponent: Players, partner: Players = None) -> None:
        self._seating = self.batch.seating.changed(opponent, partner, self.rules)

    @property
    def _seating(self) -> Seating:
        if self.batch.own_seatings:
            raise ValueError("the games have players of their own: use get_attr and set_attr, or set_players for all")
        return self.batch.seating

    @_seating.setter
    def _seating(self, seating: Seating) -> None:
        self.batch.seat(seating)


class TeamBatch(GameBatch):
    """A batch in which every game waits for the learner, or is over and waits for `reset`."""

    def __init__(
        self,
        size: int,
        seed: int,
        rules: Rules,
        threads: int,
        seating: Seating,
        on_illegal: str,
        render_mode: str | None,
        events: bool,
    ) -> None:
        self._forfeits = forfeits(on_illegal)
        self.render_mode = None if render_mode is None else check_name("render_mode", render_mode, BATCH_RENDER_MODES)
        # One for each game, since a renderer finds the last move by comparing with its last picture.
        self._renderers: dict[int, Renderer] = defaultdict(partial(Renderer, self.render_mode))
        self._allocate(size, seed, rules, threads, restart=False)
        if events:
            self._keep_events(are_whole=False)
        self._runner = Runner(self, *seating.copied_lineups)
        self.seat(seating)
        self.reseed(seed)

    def seat(self, seating: Seating) -> None:
        self.seating, self._random_seats = seating, seating.random_seats
        self.own_seatings: list[Seating] = []  # one for each game, if they differ
        self._runner.seat(*seating.copied_lineups)
        self._runner.lineup_of[:] = seating.draw_lineups(self.seeds)

    def seating_in(self, index: int) -> Seating:
        return self.own_seatings[index] if self.own_seatings else self.seating

    def change_players(self, changes: Mapping[int, Mapping[str, Players]]) -> None:
        """Give some games another "opponent" or "partner". Games that have the same ones share a seating."""
        distinct: dict[tuple[int, ...], Seating] = {}
        seatings = []
        for index in range(len(self)):
            present = self.seating_in(index)
            players = {"opponent": present.opponent, "partner": present.partner, **changes.get(index, {})}
            if (key := tuple(map(id, players.values()))) not in distinct:
                distinct[key] = present.changed(**players, rules=self.rules)
            seatings.append(distinct[key])
        if len(distinct) == 1:
            self.seat(seatings[0])
            return
        if any(each.has_lists or each.random_seats != seatings[0].random_seats for each in distinct.values()):
            raise ValueError(
                "where the games have different players, none can have a list, and all or none need an opponent: "
                'for random play, pass agents.load_policy("random")'
            )
        numbers = {each: number for number, each in enumerate(distinct.values())}
        self.seating, self.own_seatings, self._random_seats = seatings[0], seatings, seatings[0].random_seats
        self._runner.seat(*(each.copied_lineups[0] for each in numbers))
        self._runner.lineup_of[:] = [numbers[each] for each in seatings]

    def reset(self, games: ArrayLike | None = None, seeds: ArrayLike | None = None) -> None:
        super().reset(games, seeds)
        self._begin(self._rows(games))

    def _begin(self, games: Array) -> None:
        if not self.seating.bots:
            return
        if not self.own_seatings:
            self._runner.lineup_of[games] = self.seating.draw_lineups(self._states["seed"][games])
        self._runner.forget(games)
        self._runner.play(games)

    def facts(self, games: Array | slice, illegal: Array, with_events: bool) -> dict[str, Array]:
        """What `TeamEnv` has in its info, with a row for each of these games."""
        seats = self._states["to_move"][games].astype(np.int64)
        seats[seats == NOBODY] = self.seating.seat  # whose view the last observation is
        facts = {"action_mask": self.masks[games].astype(np.int8), "illegal_action": illegal, "seat": seats}
        if self.seating.has_lists:
            facts |= self.seating.draws(self._states["seed"][games].copy())
        return facts | {"events": self.events(seats, self._all_games[games])} if with_events else facts

    def check_start(self, options: Mapping[str, Any] | None) -> None:
        """Raise, before any game has changed, if the reset options hold a position that cannot start an episode."""
        if options and options.get("position") is not None:
            start_episode(0, self.rules, options)

    def start_from(self, index: int, options: Mapping[str, Any] | None) -> None:
        """Move one new game to the position in the reset options, if they hold one."""
        if options and options.get("position") is not None:
            game = start_episode(int(self._states["seed"][index]), self.rules, options)
            game._play_random_seats(self._random_seats)
            self.seating.check_running(game)
            self.set_game(index, game)
            self._begin(np.array([index], np.int64))
            self.seating.check_running(self.game(index))

    def render(self, index: int) -> Any:
        return self._renderers[index].render(self.game(index))

    def play(self, actions: ArrayLike, games: Array) -> tuple[StepResult, Array]:
        """Take the learner's actions and the replies. Also returns which of the games an illegal action forfeited."""
        forfeited = np.zeros(len(games), np.bool_)
        try:
            result = self.step(actions, games)
        except IllegalAction:
            if not self._forfeits:
                raise
            result, forfeited = self._step_or_forfeit(actions, games)
            warn_of_forfeit(self)
        if self.seating.bots:
            self._play_bots(games, result)
        ended = games[result.ended & ~forfeited]
        if len(ended):
            self.observations[ended] = self.observe(np.full(len(ended), self.seating.seat), ended)
        return result, forfeited

    def _step_or_forfeit(self, actions: ArrayLike, games: Array) -> tuple[StepResult, Array]:
        try:
            checked = check_integers("actions", actions, len(games), np.int64, games)
        except ValueError as error:
            raise IllegalAction(str(error)) from None
        # An action outside the action space is a bug and no choice, so it is left for `step` to refuse.
        in_space = (checked >= 0) & (checked < NUM_ACTIONS)
        forfeited = in_space & ~self.masks[games, checked * in_space]
        played = self.step(checked[~forfeited], games[~forfeited])
        winners = np.full(len(games), (self.seating.seat + 1) % 2, np.int8)
        result = StepResult(winners, forfeited.copy(), self._states["decisions"][games])
        for whole, part in zip(result, played, strict=True):
            whole[~forfeited] = part
        return result, forfeited

    def _play_bots(self, games: Array, result: StepResult) -> None:
        """Let the bots reply, and bring `result` up to date."""
        running = ~result.ended
        self._runner.play(replied := games[running])
        result.winners[running], result.lengths[running] = (
            self._states[key][replied] for key in ("winner", "decisions")
        )
        result.ended[running] = self._states["to_move"][replied] == NOBODY
