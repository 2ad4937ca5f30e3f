"""A learner on one team, with policies in the other seats: what the team environments share."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gnak_env.batch import GameBatch, StepResult
from gnak_env.checks import check_integers, check_name
from gnak_env.engine.actions import NUM_ACTIONS
from gnak_env.engine.state import NOBODY, NUM_SEATS, Array
from gnak_env.episodes import forfeits, start_episode
from gnak_env.game import Game, IllegalAction
from gnak_env.players import Player, ask, ask_one, check_player
from gnak_env.render import RENDER_MODES, Renderer
from gnak_env.rules import SEATS, Rules

BATCH_RENDER_MODES = tuple(mode for mode in RENDER_MODES if mode != "human")


class Seating:
    """Who plays which seat. With no partner the learner plays two. With no opponent the others play at random."""

    def __init__(self, team: str, opponent: Player | None, partner: Player | None, rules: Rules) -> None:
        self.team = check_name("team", team, SEATS)
        self.seat = SEATS.index(self.team)
        self.bots: dict[int, Player] = {}
        self.random_seats = 0
        for role, player, places in (("opponent", opponent, 1), ("partner", partner, 2), ("opponent", opponent, 3)):
            seat = (self.seat + places) % NUM_SEATS
            if player is not None:
                check_player(role, player)
                if hasattr(player, "check_rules"):
                    player.check_rules(rules)
                self.bots[seat] = player
            elif role == "opponent":
                self.random_seats |= 1 << seat

    def play_others(self, game: Game) -> None:
        """Play on until the learner is to move, or the game is over."""
        game._play_random_seats(self.random_seats)
        while self.bots and game.to_move and (bot := self.bots.get(SEATS.index(game.to_move))) is not None:
            game.step(ask_one(bot, game))
            game._play_random_seats(self.random_seats)

    def start(self, seed: int, rules: Rules, options: Mapping[str, Any] | None) -> Game:
        game = start_episode(seed, rules, options)
        self.play_others(game)
        if game.to_move is None:
            raise ValueError(f"from this position the game ended before {self.team}'s first decision")
        return game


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
    ) -> None:
        self._forfeits = forfeits(on_illegal)
        self.render_mode = None if render_mode is None else check_name("render_mode", render_mode, BATCH_RENDER_MODES)
        # One for each game, since a renderer finds the last move by comparing with its last picture.
        self._renderers: dict[int, Renderer] = defaultdict(partial(Renderer, self.render_mode))
        self.seat(seating)
        super().__init__(size, seed, rules, threads, restart=False)

    def seat(self, seating: Seating) -> None:
        self.seating, self._random_seats = seating, seating.random_seats

    def reset(self, games: ArrayLike | None = None, seeds: ArrayLike | None = None) -> None:
        super().reset(games, seeds)
        self._play_bots(self._rows(games), None)

    def check_start(self, options: Mapping[str, Any] | None) -> None:
        """Raise, before any game has changed, if the reset options hold a position that cannot start an episode."""
        if options and options.get("position") is not None:
            start_episode(0, self.rules, options)

    def start_from(self, index: int, options: Mapping[str, Any] | None) -> None:
        """Move one new game to the position in the reset options, if they hold one."""
        if options and options.get("position") is not None:
            self.set_game(index, self.seating.start(int(self._states["seed"][index]), self.rules, options))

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

    def _play_bots(self, games: Array, result: StepResult | None) -> None:
        """Let the bots move until none is to move, and bring `result` up to date."""
        bots = self.seating.bots
        if not bots:
            return
        players = list({id(bot): bot for bot in bots.values()}.values())
        # The last entry is for games that are over, whose seat to move is -1.
        player_at = np.full(NUM_SEATS + 1, NOBODY)
        for seat, bot in bots.items():
            player_at[seat] = [id(player) for player in players].index(id(bot))
        waiting = np.arange(len(games))
        while len(waiting := waiting[player_at[self._states["to_move"][games[waiting]]] != NOBODY]):
            for index, player in enumerate(players):
                turn = waiting[player_at[self._states["to_move"][games[waiting]]] == index]
                if len(turn):
                    played = self.step(ask(player, self, games[turn]), games[turn])
                    for whole, part in zip(result or (), played, strict=False):
                        whole[turn] = part
