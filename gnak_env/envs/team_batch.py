"""The batch behind the vector environments: a learner on one team of each game, and policies in the other seats."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gnak_env.batch import GameBatch, StepResult
from gnak_env.checks import check_integers, check_name
from gnak_env.engine.actions import NUM_ACTIONS
from gnak_env.engine.state import NOBODY, Array
from gnak_env.envs.episodes import check_draws, forfeits, start_episode, warn_of_forfeit
from gnak_env.envs.seating import HasPlayers, Players, Seating
from gnak_env.formats.starts import Starts, StartsSpec, find_random_moves
from gnak_env.game import IllegalAction, play_random_seats
from gnak_env.history.tally import by_name
from gnak_env.play.runner import Runner
from gnak_env.render.renderer import RENDER_MODES, Renderer
from gnak_env.rules import Rules

BATCH_RENDER_MODES = tuple(mode for mode in RENDER_MODES if mode != "human")


class Asked(NamedTuple):
    """What the infos hold only on request."""

    events: bool
    tally: bool
    state_type: Any  # the dtype of the full state, or None for no state

    @property
    def is_anything(self) -> bool:
        return self.events or self.tally or self.state_type is not None


class HasPlayersInBatch(HasPlayers):
    batch: "TeamBatch"

    def set_players(self, opponent: Players, partner: Players = None) -> None:
        """Change the other seats' policies in every game, those under way too, as self-play needs."""
        self.batch.seat(self.batch.seating.changed(opponent, partner, self.rules))

    @property
    def starts(self) -> Starts | None:
        """The positions that games begin from, or None for the opening. Setting it changes the games to come."""
        return self.batch.starts

    @starts.setter
    def starts(self, starts: StartsSpec | None) -> None:
        self.batch.starts = starts

    @property
    def _seating(self) -> Seating:  # type: ignore[override]
        if self.batch.own_seatings:
            raise ValueError("the games have players of their own: use get_attr and set_attr, or set_players for all")
        return self.batch.seating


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
        starts: StartsSpec | None,
        asked: Asked,
    ) -> None:
        self.asked = asked
        self._displaced_seeds: dict[int, int] = {}  # by game, where a position has brought a seed of its own
        self._forfeits = forfeits(on_illegal)
        self.render_mode = None if render_mode is None else check_name("render_mode", render_mode, BATCH_RENDER_MODES)
        # One for each game, since a renderer finds the last move by comparing with its last picture.
        self._renderers: dict[int, Renderer] = defaultdict(partial(Renderer, self.render_mode))
        self._allocate(size, seed, rules, threads, False, starts, asked.tally)
        if asked.events:
            self._keep_events(are_whole=False)
        self._runner = Runner(self, *seating.lineups)
        self.seat(seating)
        self.reseed(seed)

    def seat(self, seating: Seating) -> None:
        self.seating, self._random_seats = seating, seating.random_seats
        self.own_seatings: list[Seating] = []  # one for each game, if they differ
        self._runner.seat(*seating.lineups)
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
        self._runner.seat(*(each.lineups[0] for each in numbers))
        self._runner.lineup_of[:] = [numbers[each] for each in seatings]

    def reset(self, games: ArrayLike | None = None, seeds: ArrayLike | None = None) -> None:
        rows, wasted = self._rows(games), 0
        if self._displaced_seeds:
            self._states["seed"][rows] = self.episode_seeds[rows]
            for index in rows.tolist():
                self._displaced_seeds.pop(index, None)
        while len(rows):
            super().reset(rows, seeds)
            self._begin(rows)
            if not self._starts:
                return
            over = rows[self._states["to_move"][rows] == NOBODY]
            wasted = wasted + len(over) if len(over) == len(rows) else 0
            check_draws(wasted, self.seating.team)
            rows, seeds = over, None

    @property
    def episode_seeds(self) -> Array:
        """The seeds that the next games' follow from. Those of a position would give all the games the same deals."""
        seeds = self.seeds
        seeds[[*self._displaced_seeds]] = np.array([*self._displaced_seeds.values()], np.uint64)
        return seeds

    def _begin(self, games: Array) -> None:
        """Play up to the learner's first decision."""
        if self._starts and self._random_seats:
            waiting, actions = np.empty_like(games), np.empty_like(games)
            count = find_random_moves(games, self._random_seats, self._states, waiting, actions)
            self._step(actions[:count], waiting[:count])
        if self.seating.has_policies:
            if not self.own_seatings:
                self._runner.lineup_of[games] = self.seating.draw_lineups(self._states["seed"][games])
            self._runner.forget(games)
            self._runner.play(games)
        if self._counts is not None:
            self._counts[games] = 0

    def facts(self, games: Array | slice, illegal: Array) -> dict[str, Array]:
        """What `TeamEnv` has in its info, with a row for each of these games."""
        seats = self._states["to_move"][games].astype(np.int64)
        seats[seats == NOBODY] = self.seating.seat  # whose view the last observation is
        facts = {"action_mask": self.masks[games].astype(np.int8), "illegal_action": illegal, "seat": seats}
        if self.seating.has_lists:
            facts |= self.seating.draws(self._states["seed"][games].copy())
        if self.asked.events:
            facts["events"] = self.events(seats, self._all_games[games])
        if self._starts:
            facts["start"] = self._start_indices[games].copy()
        if self._counts is not None:
            facts |= by_name(self._counts[games])
        if self.asked.state_type is not None:
            facts["state"] = self.full_states(seats, self._all_games[games]).astype(self.asked.state_type, copy=False)
        return facts

    def check_start(self, options: Mapping[str, Any] | None) -> None:
        """Raise, before any game has changed, if the reset options hold a position that cannot start an episode."""
        if options and options.get("position") is not None:
            start_episode(0, self.rules, options)

    def start_from(self, index: int, options: Mapping[str, Any] | None) -> None:
        """Move one new game to the position in the reset options, if they hold one."""
        if options and options.get("position") is not None:
            self._displaced_seeds[index] = seed = int(self._states["seed"][index])
            game, _ = start_episode(seed, self.rules, options)
            play_random_seats(game, self._random_seats)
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
        if self.seating.has_policies:
            self._play_replies(games, result)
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

    def _play_replies(self, games: Array, result: StepResult) -> None:
        """Let the policies reply, and bring `result` up to date."""
        running = ~result.ended
        self._runner.play(replied := games[running])
        result.winners[running], result.lengths[running] = (
            self._states[key][replied] for key in ("winner", "decisions")
        )
        result.ended[running] = self._states["to_move"][replied] == NOBODY
