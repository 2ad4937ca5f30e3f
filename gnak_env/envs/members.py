"""The games of a vector environment, each as the `TeamEnv` that a library's own vector would hold."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import gymnasium

from gnak_env.checks import check_integer
from gnak_env.envs import spaces
from gnak_env.envs.seating import Players
from gnak_env.envs.team import TeamEnv
from gnak_env.envs.team_batch import TeamBatch

ROLES = ("opponent", "partner")
_OPTIONS = ("team", "on_illegal", "threads", "dtype", "events", "tally", "state")
_STATE: dict[str, Callable[[TeamBatch, int], Any]] = {
    "game": TeamBatch.game,
    "seat": lambda batch, index: int(batch.states["to_move"][index]),
    "np_random_seed": lambda batch, index: int(batch.states["seed"][index]),
    "opponent": lambda batch, index: batch.seating_in(index).opponent,
    "partner": lambda batch, index: batch.seating_in(index).partner,
    "starts": lambda batch, index: batch.starts,
}
_METHODS: dict[str, Callable[[TeamBatch, int], Any]] = {
    "action_masks": lambda batch, index: batch.masks[index].copy(),
    "render": TeamBatch.render,
    "close": lambda batch, index: None,
}


class Members:
    """Reads and sets attributes, and calls methods, game by game."""

    def __init__(self, batch: TeamBatch, observation_space: gymnasium.Space[Any]) -> None:
        self._batch = batch
        self._shared = {
            "rules": batch.rules,
            "render_mode": batch.render_mode,
            "metadata": TeamEnv.metadata,
            "observation_space": observation_space,
            "action_space": spaces.action_space(),
            "spec": None,
        }
        self._own: defaultdict[int, dict[str, Any]] = defaultdict(dict)  # what a user has set

    def get(self, name: str, games: Iterable[int]) -> list[Any]:
        return [self._attribute(name, index) for index in self._checked(games)]

    def call(self, name: str, games: Iterable[int], /, *args: Any, **kwargs: Any) -> list[Any]:
        if name == "set_players":  # in one go, so that the games still share their policies
            return self._set_players(self._checked(games), *args, **kwargs)
        return [method(*args, **kwargs) for method in self.get(name, games)]

    def set(self, name: str, values: Mapping[int, Any]) -> None:
        values = dict(zip(self._checked(values), values.values(), strict=True))
        if name in ROLES:
            self._batch.change_players({index: {name: value} for index, value in values.items()})
        elif name == "starts":
            if len(values) != len(self._batch) or len({*map(id, values.values())}) > 1:
                raise ValueError("all the games share their starts, so these cannot be set for some alone")
            self._batch.starts = values[0]
        elif name in (*_OPTIONS, *self._shared, *_STATE, *_METHODS):
            raise ValueError(f"{name} is fixed when the environment is made")
        else:
            for index, value in values.items():
                self._own[index][name] = value

    def _set_players(self, games: list[int], opponent: Players, partner: Players = None) -> list[None]:
        self._batch.change_players({index: {"opponent": opponent, "partner": partner} for index in games})
        return [None] * len(games)

    def _attribute(self, name: str, index: int) -> Any:
        if name in _STATE:
            return _STATE[name](self._batch, index)
        if name in _METHODS:
            return partial(_METHODS[name], self._batch, index)
        if name == "set_players":
            return lambda *args, **kwargs: self._set_players([index], *args, **kwargs)[0]
        for attributes in (self._shared, self._own.get(index, {})):
            if name in attributes:
                return attributes[name]
        raise AttributeError(f"the games are one batch, with no {name!r} of their own")

    def _checked(self, games: Iterable[int]) -> list[int]:
        size = len(self._batch)
        return [check_integer("a game's index", index, -size, size - 1) % size for index in games]
