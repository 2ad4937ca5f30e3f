"""The Gymnasium environment: one learner plays a team."""

from copy import deepcopy
from functools import cached_property
from itertools import count
from typing import Any

import gymnasium
import numpy as np

from gnak_env.engine.state import Array
from gnak_env.envs import spaces
from gnak_env.envs.episodes import Counter, check_draws, episode_seed, is_masked_choice, start_episode, warn_of_forfeit
from gnak_env.envs.one_game import PlaysOneGame
from gnak_env.envs.seating import HasPlayers, Players, Seating
from gnak_env.formats.starts import NO_START, StartsSpec
from gnak_env.game import Game, IllegalAction, play_random_seats, seed_array
from gnak_env.history.tally import by_name, no_counts
from gnak_env.migrations import STATE_KEY
from gnak_env.play.copies import copy_of_agent
from gnak_env.play.runner import ONLY_GAME, BatchOfOne, Lineup, RunnerOfOne, run_one
from gnak_env.render.renderer import RENDER_FPS, RENDER_MODES
from gnak_env.rules import DEFAULT_RULES, SEATS, Rules


class TeamEnv(PlaysOneGame, HasPlayers, gymnasium.Env[Array, Any]):
    """The learner plays both seats of `team`, or that colour's seat alone beside `partner`.

    `opponent` plays the other team, at random by default. A masked action loses the game and sets
    `info["illegal_action"]`, since the libraries' checkers step without masks; `on_illegal="raise"` raises instead.
    `events`, `tally` and `state` each add that key to the info, and games begin from the positions `starts`.
    """

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012
    _STORED = PlaysOneGame._STORED | {
        "has_forfeited": "_has_forfeited",
        "gives_tally": "_gives_tally",
        "gives_state": "_gives_state",
    }

    def __init__(
        self,
        team: str = "prune",
        opponent: Players = None,
        *,
        partner: Players = None,
        rules: Rules = DEFAULT_RULES,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        dtype: Any = "float32",
        events: bool = False,
        starts: StartsSpec | None = None,
        tally: bool = False,
        state: bool = False,
    ) -> None:
        self._set_up(rules, on_illegal, render_mode, events, starts)
        self._gives_tally, self._gives_state = bool(tally), bool(state)
        self._seating = Seating(team, opponent, partner, rules)
        self.observation_space = spaces.observation_space(rules, dtype)
        self.action_space = spaces.action_space()
        self._runner, self._has_forfeited = None, False

    @property
    def game(self) -> Game:
        """The game in progress, hidden cards included."""
        if self._game is None:
            raise gymnasium.error.ResetNeeded("call reset() before using the environment")
        return self._game

    @cached_property
    def state_space(self) -> gymnasium.spaces.Box:
        """The space of `info["state"]`."""
        return spaces.state_space(self.rules, self.observation_space.dtype)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """Start the game of this seed, or else the next one, and play up to the learner's first decision.

        `options["position"]` is where it starts. The observation is `[233]` of `dtype` under the default rules. The
        info has the `[127] int8` "action_mask", and the "seat" that is to move.
        """
        game_seed = episode_seed(seed, self._seed)
        for draws in count(1):
            game, start = start_episode(game_seed, self.rules, options, self._starts)
            self._play_others(game)
            if game.to_move or start == NO_START:
                break
            check_draws(draws, self._seating.team)
            game_seed = episode_seed(None, game_seed)
        self._seating.check_running(game)
        self._game, self._seed, self._start, self._has_forfeited = game, game_seed, start, False
        super().reset(seed=None if seed is None else int(seed))
        return self._view()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Take the learner's action and the others' replies. The reward is +1 or -1 at the end, and otherwise 0."""
        game = self.game
        if self._has_forfeited:
            raise IllegalAction("the game was forfeited by an illegal action: call reset()")
        counter = Counter(game) if self._gives_tally else None
        try:
            game.step(action)
        except IllegalAction:
            if not (self._forfeits and is_masked_choice(game, action)):
                raise
            self._has_forfeited = True
            warn_of_forfeit(self)
            observation, info = self._view()
            return observation, -1.0, True, False, info
        self._play_others(game)
        observation, info = self._view(counter)
        if game.to_move is not None:
            return observation, 0.0, False, False, info
        if game.winner is None:
            return observation, 0.0, False, True, info
        return observation, 1.0 if game.winner == SEATS[self._seating.seat % 2] else -1.0, True, False, info

    def set_players(self, opponent: Players, partner: Players = None) -> None:
        """Change the other seats' policies, in the game under way too, as self-play needs."""
        seating = self._seating.changed(opponent, partner, self.rules)
        if runner := self._runner:
            runner.seat(_lineup_in(runner.batch.only, seating, seating.lineups))
            runner.batch.random_seats = seating.random_seats
        self._seating = seating

    def _play_others(self, game: Game) -> None:
        """Play on until the learner is to move, or the game is over."""
        seating = self._seating
        if seating.random_seats:
            play_random_seats(game, seating.random_seats)
        if seating.has_policies:
            if (runner := self._runner) is None or runner.batch.only is not game:
                runner = self._runner = run_one(game, _lineup_in(game, seating, seating.lineups), seating.random_seats)
            runner.play(ONLY_GAME)

    def _view(self, counter: Counter | None = None) -> tuple[Array, dict[str, Any]]:
        game = self.game
        seat, mask = game.to_move or self._seating.team, game.action_mask().view(np.int8)
        info = {"action_mask": mask, "illegal_action": self._has_forfeited, "seat": SEATS.index(seat)}
        if self._seating.has_lists:
            info |= {role: int(drawn[0]) for role, drawn in self._seating.draws(seed_array(game.seed)).items()}
        if self._gives_events:
            info["events"] = game.events(seat)
        if self._starts:
            info["start"] = self._start
        if self._gives_tally:
            info |= by_name(counter.counts() if counter else no_counts(1)[0])
        if self._gives_state:
            info["state"] = game.full_state(seat).astype(self.observation_space.dtype, copy=False)
        if self.render_mode == "human":
            self.render()
        return game.observe(seat).astype(self.observation_space.dtype, copy=False), info

    def action_masks(self) -> Array:
        """The legal actions as `[127] bool`, under the name that MaskablePPO looks for."""
        return self.game.action_mask()

    def render(self) -> Any:
        """The game as text, or as a `[640, 640, 3] uint8` picture, as `render_mode` says. "human" prints the text."""
        return self._renderer.render(self.game)

    def __getstate__(self) -> dict[str, Any]:
        runner = self._runner
        pickled = super().__getstate__()
        del pickled["_runner"]
        pickled[STATE_KEY] |= {"seating": pickled.pop("_seating").__getstate__(), "lineups": None, "memories": None}
        if runner and runner.batch.only is self._game:
            pickled[STATE_KEY] |= {"lineups": [runner.lineup()], "memories": _Memories(runner.memories())}
        return pickled

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self._seating = Seating.__new__(Seating)
        self._seating.__setstate__(state["seating"])
        self._unseated = state["game"], state["lineups"], state["memories"]

    @cached_property
    def _runner(self) -> RunnerOfOne | None:
        """After unpickling, the players are seated on first use, by when all of them are whole."""
        seating, (game, lineups, memories) = self._seating, vars(self).pop("_unseated")
        if memories is None:
            return None
        lineup = _lineup_in(game, seating, lineups or seating.lineups)
        runner = RunnerOfOne(BatchOfOne(game, seating.random_seats), lineup)
        runner.take_memories(memories)
        return runner


class _Memories(list[Any]):
    """By seat. In a copy of the environment, an agent's closures must belong to its copy."""

    def __deepcopy__(self, memo: dict[int, Any]) -> list[Any]:
        return [copy_of_agent(each) if hasattr(each, "act") else deepcopy(each, memo) for each in self]

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, iter(self)


def _lineup_in(game: Game, seating: Seating, lineups: list[Lineup]) -> Lineup:
    return lineups[seating.draw_lineups(seed_array(game.seed))[0] % len(lineups)]
