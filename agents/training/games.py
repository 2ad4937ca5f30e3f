"""A collector's games. They go on from one roll-out to the next, and restart by themselves."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from agents.training.learner import Players
from agents.training.settings import Settings
from gnak_env import GameBatch, Starts
from gnak_env.engine import Array, kernel
from gnak_env.engine.state import DEALING, NOBODY, NUM_PAWNS, NUM_SEATS, OVER, PLAYING, SPLITTING
from gnak_env.envs.seating import Seating
from gnak_env.history.actions import ActionLog, saved_steps
from gnak_env.play.runner import Runner

SELF_PLAY, FIRST_OTHER = 0, 1
"""A game keeps the lineup that it began with. Those of the opponents and partners follow self-play."""

NOTE = np.dtype(
    [
        ("seat", np.int8),  # that moved
        ("has_choice", np.bool_),  # whether the network chose among several turns
        ("is_learner", np.bool_),  # whether that seat is learned from
        ("ends_hand", np.bool_),
        ("ends_game", np.bool_),
        ("winner", np.int8),  # if the game ended: a team, or NOBODY
        ("dealt", np.int8),  # before the step, if cards were being played, and else -1
        ("pawns", np.int8, (NUM_SEATS, NUM_PAWNS)),  # if the hand ended: where they stood then
    ]
)
"""What happened in one step of one game."""


class Games:
    """The network plays each seat that a lineup leaves empty."""

    def __init__(
        self, settings: Settings, seed: int, threads: int, opponent: Players, partner: Players, starts: Starts | None
    ) -> None:
        self.batch = GameBatch(settings.games, seed, settings.rules, threads, restart=False, starts=starts)
        self._settings, self._has_players = settings, bool(opponent or partner)
        self._seating = Seating(settings.team, opponent, partner, settings.rules)
        self._all, self.lineup_of = np.arange(settings.games), np.zeros(settings.games, np.int64)
        self._runner = Runner(self.batch, [None] * NUM_SEATS)
        self._seat(self._seating)
        self._log = ActionLog(settings.games)  # a game from a start has decisions before these
        self._share_of_others, self._generator = 0.0, np.random.default_rng(0)

    def _seat(self, seating: Seating) -> None:
        self._runner.seat([None] * NUM_SEATS, *seating.lineups)
        self._runner.lineup_of = self.lineup_of
        self._network_plays = self._runner.player_at < 0  # by lineup and seat
        self._learns = self._network_plays.copy()
        self._learns[FIRST_OTHER:, 1 - seating.seat % 2 :: 2] = False  # beside a partner, the network has both teams

    def prepare(self, generator: np.random.Generator, share_of_others: float, past_version: Any) -> None:
        """For a roll-out in which this share of the new games is not self-play."""
        self._share_of_others, self._generator = share_of_others, generator
        if past_version:
            self._seat(Seating(self._settings.team, past_version, None, self._settings.rules))
        if self._has_players and share_of_others == 1:  # the games of the warm-up end with it
            self._restart(np.flatnonzero((self.lineup_of == SELF_PLAY) & (self._log.lengths > 0)))
        self._draw_lineups(np.flatnonzero(self._log.lengths == 0))

    def waiting_for_the_network(self, count: int) -> Array:
        """Of the first so many games."""
        if not self._runner.players:
            return self._all[:count]
        return self._network_plays[self.lineup_of[:count], self.batch.to_move[:count]].nonzero()[0]

    def _draw_lineups(self, games: Array) -> None:
        if self._share_of_others:
            others = FIRST_OTHER + self._seating.draw_lineups(self.batch.seeds[games])
            is_other = self._generator.random(len(games)) < self._share_of_others
            self.lineup_of[games] = np.where(is_other, others, SELF_PLAY)
        else:
            self.lineup_of[games] = SELF_PLAY

    def step(self, actions: Array, notes: Array) -> None:
        """Take one step in the first games. `actions` has the network's, and the other players are asked for theirs."""
        playing, states = self._all[: len(actions)], self.batch.states[: len(actions)]
        if self._runner.players:
            games, theirs = self._runner.choose(playing)
            actions[games] = theirs
        _note_before(states, self.lineup_of, self._learns, notes)
        self._log.add(playing, actions)
        self.batch.step(actions, playing)
        if _note_after(states, notes):
            self._restart(notes["ends_game"].nonzero()[0])

    def _restart(self, games: Array) -> None:
        self.batch.reset(games=games)
        self._log.forget(games)
        self._runner.forget(games)
        self._draw_lineups(games)

    def saved(self) -> dict[str, Array]:
        return {"seeds": self.batch.seeds, "lineups": self.lineup_of.copy(), **self._log.saved()}

    def restore(self, saved: Mapping[str, Array]) -> None:
        """Play the saved games again, as many as there is room for. Players with memory are asked again too."""
        games = self._all[: len(saved["seeds"])]
        self.batch.reset(games=games, seeds=saved["seeds"][games])
        self.lineup_of[games] = saved["lineups"][games]
        for playing, actions in saved_steps(saved, len(games)):
            self._runner.replay_memories(playing)
            self._log.add(playing, actions)
            self.batch.step(actions, playing)


def episodes_of(steps: Array) -> tuple[Array, Array]:
    """A number for the game that each step belongs to, and each game's outcome by seat, which is NaN if it goes on."""
    ends, size = steps["ends_game"], steps.shape[1]
    episodes = (ends.cumsum(axis=0) - ends) * size + np.arange(size)
    outcomes, winners = np.full((episodes.max() + 1, NUM_SEATS), np.nan, np.float32), steps["winner"][ends, None]
    outcomes[episodes[ends]] = np.where(winners == NOBODY, 0.5, winners == np.arange(NUM_SEATS) % 2)
    return episodes, outcomes


@kernel
def _note_before(states: Array, lineup_of: Array, learns: Array, notes: Array) -> None:
    for index in range(len(states)):
        game, note = states[index], notes[index]
        note.seat, note.is_learner = game.to_move, learns[lineup_of[index], game.to_move]
        note.dealt = game.dealt if game.phase == PLAYING or game.phase == SPLITTING else -1


@kernel
def _note_after(states: Array, notes: Array) -> int:
    """Returns the number of games that have ended."""
    ended = 0
    for index in range(len(states)):
        game, note = states[index], notes[index]
        note.ends_game, note.winner = game.phase == OVER, game.winner
        note.ends_hand = note.ends_game or (note.dealt >= 0 and (game.phase == DEALING or game.dealt != note.dealt))
        ended += note.ends_game
        if note.ends_hand:
            for seat in range(NUM_SEATS):
                for pawn in range(NUM_PAWNS):
                    note.pawns[seat, pawn] = game.pawns[seat, pawn]
    return ended
