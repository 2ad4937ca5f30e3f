"""All that opens an older pickle of this package."""

import sys
from collections.abc import Mapping
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import product
from pkgutil import resolve_name
from types import ModuleType, SimpleNamespace
from typing import Any

STATE_KEY, STATE_VERSION = "gnak_gnak", 4
"""Where a pickled environment has its state. Version 1 had none: it was the private attributes of release 0.1.0."""

_NEW_IN_VERSION_3 = {"starts": None, "start": -1, "tallies": None, "gives_tally": False, "gives_state": False}
_AS_ATTRIBUTES = "types:SimpleNamespace"  # for the private parts of an environment, which are only read
OLD_NAMES = {
    "gnak_env.aec:GnakGnakEnv": "gnak_env.envs.aec:GnakGnakEnv",
    "gnak_env.aec:env": "gnak_env.envs.aec:env",
    "gnak_env.game:_restore": f"{__name__}:_game_of_version_1",
    "gnak_env.history:Event": "gnak_env.history.past:Event",
    "gnak_env.memory:Memories": _AS_ATTRIBUTES,
    "gnak_env.moves:Move": "gnak_env.history.moves:Move",
    "gnak_env.play.copies:Copies": f"{__name__}:OldCopies",
    "gnak_env.players:PolicyError": "gnak_env.play.players:PolicyError",
    "gnak_env.records:Examples": "gnak_env.records.record:Examples",
    "gnak_env.records:Record": "gnak_env.records.record:Record",
    "gnak_env.render:Renderer": _AS_ATTRIBUTES,
    "gnak_env.runner:BatchOfOne": _AS_ATTRIBUTES,
    "gnak_env.runner:Runner": _AS_ATTRIBUTES,
    "gnak_env.seating:Seating": _AS_ATTRIBUTES,
    "gnak_env.team:TeamEnv": "gnak_env.envs.team:TeamEnv",
}


def resolve_old_names(names: Mapping[str, str]) -> None:
    """Let pickles find what has moved. `names` maps each old "module:name" to the present one.

    Call it from the package's `__init__`, which `pickle` imports first. A target is imported when a pickle asks for it.
    """
    for module in {old.partition(":")[0] for old in names}:
        vars(_real_or_empty(module))["__getattr__"] = partial(_look_up, names, module)


def _real_or_empty(module: str) -> ModuleType:
    if module not in sys.modules:
        if hasattr(_real_or_empty(module.rpartition(".")[0]), "__path__") and find_spec(module):
            return import_module(module)
        sys.modules[module] = ModuleType(module)
    return sys.modules[module]


def _look_up(names: Mapping[str, str], module: str, name: str) -> Any:
    if f"{module}:{name}" not in names:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return resolve_name(names[f"{module}:{name}"])


def _game_of_version_1(cls: Any, position: dict[str, Any]) -> Any:
    return cls.from_position(position)


def set_openspiel_game(state: Any, game: Any) -> None:
    """Version 1 of a pickled OpenSpiel state sets `game`, which is now worked out from `_game`."""
    state._game = game


def upgrade_environment(pickled: dict[str, Any]) -> dict[str, Any]:
    """A pickled PettingZoo environment or `TeamEnv`, in the present version."""
    if (version := pickled.get(STATE_KEY, {}).get("version", 1)) > STATE_VERSION:
        raise ValueError(f"this release opens pickled environments up to version {STATE_VERSION}, not {version}")
    if isinstance(pickled.get("_renderer"), SimpleNamespace):
        pickled = _from_version_1(pickled)
    if version < 4 and "seating" in pickled.get(STATE_KEY, {}):
        pickled = pickled | {
            STATE_KEY: {"lineups": _copies_at_their_seats(pickled[STATE_KEY]["seating"])} | pickled[STATE_KEY]
        }
    if STATE_KEY in pickled:
        return pickled | {STATE_KEY: _NEW_IN_VERSION_3 | pickled[STATE_KEY]}
    return {f"_{name}": value for name, value in _NEW_IN_VERSION_3.items()} | pickled  # a subclass's own `__dict__`


def upgrade_seating(stored: dict[str, Any]) -> dict[str, Any]:
    """Up to version 3, it had "copies", and a list of players was kept as a tuple."""
    if "copies" not in stored:
        return stored
    players = {role: stored[role] for role in ("opponent", "partner")}
    return {"team": stored["team"]} | {role: [*each] if type(each) is tuple else each for role, each in players.items()}


def _copies_at_their_seats(seating: dict[str, Any]) -> list[list[Any]] | None:
    """Up to version 3, each seat had a copy of any object. These finish the game under way."""
    if not seating["copies"]:
        return None
    rivals, mates = (
        [own or [player] * 4 for player, own in zip(given if type(given) is tuple else [given], copies, strict=True)]
        for given, copies in zip((seating["opponent"], seating["partner"]), seating["copies"], strict=True)
    )
    learner = ("prune", "blanc", "rose", "gris").index(seating["team"])
    return [
        [([None] * 4, rival, mate, rival)[(seat - learner) % 4][seat] for seat in range(4)]
        for rival, mate in product(rivals, mates)
    ]


class OldCopies:
    """Only a subclass that pickled its own `__dict__` names it, and the runner there has the copies themselves."""


def _from_version_1(pickled: dict[str, Any]) -> dict[str, Any]:
    old = dict(pickled)
    renderer = vars(old.pop("_renderer"))
    defaults: dict[str, Any] = {
        "game": None,
        "seed": None,
        "forfeits": False,
        "gives_events": False,
        "has_warned": False,
    }
    if "_seating" in old:
        defaults |= {"has_forfeited": False}
    else:
        defaults |= {"dtype": "int8", "max_decisions": 2**62, "decisions": 0, "is_over": False}
    state = {name: old.pop(f"_{name}", default) for name, default in defaults.items()}
    state |= {"version": 2, "picture": (renderer["mode"], renderer.get("_shown"), renderer.get("_last", ()))}
    if seating := old.pop("_seating", None):
        opponent, partner = (seating.bots.get((seating.seat + place) % 4) for place in (1, 2))
        state["seating"] = {"team": seating.team, "opponent": opponent, "partner": partner, "copies": None}
        state["memories"] = _memories_by_seat(getattr(seating, "_runner", None), state["game"])
    return old | {STATE_KEY: state}


def _memories_by_seat(runner: Any, game: Any) -> list[Any] | None:
    if runner is None or runner.batch.only is not game:
        return None
    return [
        _memory_of(runner.players[each], runner._memories[each]) if each >= 0 else None for each in runner.player_at[0]
    ]


def _memory_of(player: Any, held: Any) -> Any:
    if not held:
        return player  # an agent that takes games was asked itself, and so finishes the game under way
    return (tuple(held._parts) if held._is_tuple else held._parts[0]) if held._parts else None
