"""Asking a policy for actions, without showing it a hidden card."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from copy import deepcopy
from functools import partial
from typing import Any, Protocol, TypeAlias

import numpy as np

from gnak_env.batch import GameBatch
from gnak_env.checks import is_list, shown
from gnak_env.engine.state import NUM_SEATS, Array
from gnak_env.game import Game, IllegalAction
from gnak_env.play.copies import action_of, copy_of_agent
from gnak_env.play.memory import Memories
from gnak_env.play.stopping import stop_if_cancelled
from gnak_env.play.transcripts import Listener, listening
from gnak_env.rules import Rules


class GamePlayer(Protocol):
    """Is given one game at a time, with the cards that its seat cannot see resampled."""

    def act(self, game: Game) -> int: ...


class BatchPlayer(Protocol):
    """Takes `[games, 233] int8`, `[games, 127] bool` and `[games] uint64`, and returns `[games]` integers."""

    def act_batch(self, observations: Array, masks: Array, seeds: Array) -> Any: ...


class MemoryPlayer(Protocol):
    """Also takes `[games, 96, 12] int8` events and a row of memory for each game, and returns the new rows too."""

    def initial_memory(self, count: int) -> Any: ...

    def act_with_memory(self, observations: Array, masks: Array, events: Array, memory: Any) -> tuple[Any, Any]: ...


Player: TypeAlias = Callable[[Array, Array], Any] | GamePlayer | BatchPlayer | MemoryPlayer
"""A function `(observations, masks) -> actions` on batches, or one of those objects. See docs/your-agent.md."""
WAYS_TO_ACT = ("act", "act_batch", "act_with_memory")
ListenerOf: TypeAlias = Callable[[int], Listener] | None


class PolicyError(ValueError):
    """A policy raised, or returned something that cannot be played.

    `games` are the rows of the batch that it was asked about, and `game` is the one at fault, if that is known.
    """

    def __init__(self, policy: str, cause: str, games: Array, game: int | None) -> None:
        super().__init__(policy, cause, games, game)
        self.policy, self.cause, self.games, self.game = policy, cause, games, game

    def __str__(self) -> str:
        return f"the policy {self.policy} {self.cause}"


def is_several(players: object) -> bool:
    """Whether they are a list of policies. A tuple is one team."""
    return is_list(players) and not isinstance(players, tuple)


def as_choices(players: Any) -> list[Any]:
    return list(players) if is_several(players) else [players]


def members_of(player: Any) -> tuple[Any, ...]:
    """The one or two of a tuple, or else the player alone."""
    if not isinstance(player, tuple):
        return (player,)
    if len(player) not in (1, 2):
        raise ValueError(f"a tuple is a team, of one policy or two, and {shown(player)} has {len(player)}")
    return player


def check_player(role: str, player: object) -> None:
    if isinstance(player, str):
        raise ValueError(
            f"{role} must be a policy, not the text {shown(player)}: pass agents.load_policy({shown(player)})"
        )
    if has_memory(player) and not hasattr(player, "initial_memory"):
        raise ValueError(f"{role} has act_with_memory, so it needs initial_memory(count) too")
    has_a_way = callable(player) or any(hasattr(player, way) for way in WAYS_TO_ACT)
    if isinstance(player, type) or not has_a_way:
        raise ValueError(
            f"{role} must be a function (observations, masks) -> actions or have act(game), act_batch or "
            f"act_with_memory, not {shown(player)}"
        )


def check_plays_under(player: Any, rules: Rules) -> None:
    """Raise a ValueError that names the player, if its own `check_rules` refuses the rules, or fails."""
    try:
        getattr(player, "check_rules", lambda rules: None)(rules)
    except ValueError as error:
        # One that only hands out other players lets the one at fault speak.
        if str(error).startswith(f"{name_of(player)} ") or hasattr(player, "copy_for_seat"):
            raise
        raise ValueError(f"the policy {name_of(player)} refuses these rules: {error}") from error
    except (Exception, SystemExit) as error:
        raise ValueError(
            f"check_rules of the policy {name_of(player)} raised {type(error).__name__}: {error}"
        ) from error


def name_of(player: object) -> str:
    return str(getattr(player, "name", None) or getattr(player, "__name__", type(player).__name__))


def has_memory(player: object) -> bool:
    return hasattr(player, "act_with_memory")


def takes_games(player: object) -> bool:
    """Whether the player is asked about one `Game` at a time, having no way to take a batch."""
    return hasattr(player, "act") and not hasattr(player, "act_batch") and not has_memory(player)


def is_stateless(player: object) -> bool:
    return getattr(player, "is_stateless", False) is True


def at_seat(player: Any, seat: int) -> Any:
    """The member of a team that has the seat, or what an `agents.PerSeat` has made for it."""
    if isinstance(player, tuple):
        return at_seat(player[seat // 2 % len(player)], seat)
    return player.copy_for_seat(seat) if hasattr(player, "copy_for_seat") else player


def new_for_seat(player: Any, seat: int) -> Any:
    """Who plays the seat in a new game. An agent that takes games starts fresh, and any other is asked itself."""
    if hasattr(player, "new_for_seat"):
        return player.new_for_seat(seat)
    if is_stateless(player) or not takes_games(player):
        return player
    try:
        return copy_of_agent(player)
    except Exception as error:  # copying raises whatever the object's own code does
        raise ValueError(
            f"the policy {name_of(player)} cannot be copied for each game ({type(error).__name__}: {error}). Use "
            "agents.PerSeat(factory) to make one for each, or set is_stateless = True if it keeps nothing between calls"
        ) from error


def check_can_start(player: Any) -> None:
    """So that an agent that cannot be copied is refused before any game begins. No factory is called."""
    if not hasattr(player, "copy_for_seat"):
        new_for_seat(player, 0)


class Agents:
    """What a player that takes games has in the place of `Memories`: a fresh agent for each seat of each game."""

    def __init__(self, player: Any) -> None:
        self._player = player
        self.by_row: dict[int, Any] = {}

    def at(self, game: int, seat: int) -> Any:
        if (row := game * NUM_SEATS + seat) not in self.by_row:
            self.by_row[row] = new_for_seat(self._player, seat)
        return self.by_row[row]

    def __deepcopy__(self, memo: dict[int, Any]) -> "Agents":
        twin = Agents(deepcopy(self._player, memo))
        twin.by_row = {row: copy_of_agent(agent) for row, agent in self.by_row.items()}
        return twin

    def forget(self, games: Array) -> None:
        for game in games.tolist():
            for seat in range(NUM_SEATS):
                self.by_row.pop(game * NUM_SEATS + seat, None)


def fair_view(game: Game, seed: int) -> Game:
    """The game as the seat to move may have it: with the hidden cards and the coming deals resampled."""
    return game.resample(seat_to_move(game), seed)


def seat_to_move(game: Game) -> str:
    if game.to_move is None:
        raise ValueError("the game is over, so there is no action to choose")
    return game.to_move


def ask(player: Any, batch: GameBatch, games: Array, kept: Any = None, listener_of: ListenerOf = None) -> Array:
    """The player's legal actions in these games of the batch. It gets only copies, and no game moves.

    `kept` are its `Memories` or its `Agents`, and `listener_of(game)` hears its prompts and replies.
    """
    if takes_games(player):
        actions = [call() for call in calls_of(player, batch, games, kept, listener_of)]
    else:
        actions = _call_policy(player, games, None, _ask_about_batch, player, batch, games, kept)
    return check_answers(player, batch, games, actions)


def calls_of(
    player: Any, batch: GameBatch, games: Array, agents: Agents | None, listener_of: ListenerOf
) -> Iterator[Callable[[], Any]]:
    """For each game, the call that gives its agent's answer. It reads no batch, so any thread may make it."""
    for game, seed in zip(games.tolist(), batch.decision_seeds(games), strict=True):
        stop_if_cancelled()
        seat = int(batch.states["to_move"][game])
        agent = _call_policy(player, games, game, agents.at, game, seat) if agents else player
        call = partial(_call_policy, player, games, game, _answer_of, agent, fair_view(batch.game(game), seed))
        yield partial(listening, listener_of(game), call) if listener_of else call


def check_answers(player: Any, batch: GameBatch, games: Array, actions: Any) -> Array:
    try:
        return batch.check_actions(actions, games)
    except IllegalAction as error:
        raise PolicyError(name_of(player), f"returned what cannot be played: {error}", games, error.game) from error


def _call_policy(player: Any, games: Array, game: int | None, call: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return call(*arguments)
    except CancelledError:
        raise
    except (Exception, SystemExit) as error:
        raise PolicyError(name_of(player), f"raised {type(error).__name__}: {error}", games, game) from error


def _ask_about_batch(player: Any, batch: GameBatch, games: Array, memories: Memories | None) -> Any:
    views = batch.observations.take(games, axis=0), batch.masks.take(games, axis=0)
    if memories is None:
        return player.act_batch(*views, batch.decision_seeds(games)) if hasattr(player, "act_batch") else player(*views)
    seats = batch.states["to_move"][games]
    answer = player.act_with_memory(*views, batch.events(games=games), memories.read(games, seats))
    if not isinstance(answer, tuple) or len(answer) != 2:
        raise TypeError(f"act_with_memory must return (actions, memory), not {shown(answer)}")
    memories.write(games, seats, answer[1])
    return answer[0]


def _answer_of(agent: Any, game: Game) -> Any:
    """A 0-dimensional array or tensor becomes the number that it holds."""
    action = action_of(agent, game)
    return np.asarray(action)[()] if getattr(action, "ndim", None) == 0 else action
