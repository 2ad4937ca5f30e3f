"""Users' own policies: `file.py:name` and `package.module:name`."""

import hashlib
import importlib
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from numpy.typing import ArrayLike

from agents.policies.base import Policy
from gnak_env import Game, Rules
from gnak_env.checks import unknown
from gnak_env.engine import Array
from gnak_env.players import ask_one, check_player


class ObjectPolicy(Policy):
    """A user's object with `act(game)`."""

    games_at_once = 64

    def __init__(self, player: Any) -> None:
        self._player = player

    def act(self, game: Game) -> int:
        return self._player.act(game)

    def rate(self, game: Game) -> dict[int, float]:
        return self._player.rate(game) if hasattr(self._player, "rate") else super().rate(game)

    def check_rules(self, rules: Rules) -> None:
        if hasattr(self._player, "check_rules"):
            self._player.check_rules(rules)


class FunctionPolicy(ObjectPolicy):
    """A user's function `(observations, masks) -> actions`, or object with `act_batch`."""

    games_at_once = 1024

    def __call__(self, observations: ArrayLike, masks: ArrayLike) -> Any:
        return self._player(observations, masks)

    def act_batch(self, observations: Array, masks: Array, seeds: Array) -> Any:
        if hasattr(self._player, "act_batch"):
            return self._player.act_batch(observations, masks, seeds)
        return self._player(observations, masks)

    def act(self, game: Game) -> int:
        return ask_one(self, game)


def as_policy(player: Any, name: str | None = None) -> Policy:
    """A function or an object with `act(game)` as a Policy. A Policy stays as it is, unless it gets a new name."""
    if isinstance(player, Policy) and name is None:
        return player
    check_player("a policy", player)
    on_batches = hasattr(player, "act_batch") or not hasattr(player, "act")
    policy = FunctionPolicy(player) if on_batches else ObjectPolicy(player)
    policy.name = name or str(getattr(player, "name", None) or getattr(player, "__name__", type(player).__name__))
    return policy


def load_custom(spec: str) -> Policy:
    """Import `source:name`. This runs the user's code."""
    source, _, name = (part.strip() for part in spec.rpartition(":"))
    path = Path(source).expanduser()
    is_file = source.lower().endswith(".py")
    if is_file and not path.is_file():
        raise ValueError(f"cannot load the policy {spec}: there is no file {source}")
    try:
        code = path.read_bytes() if is_file else None
        module = _import_module(source) if code is None else _run_file(path.resolve(), code)
        player = getattr(module, name, None)
        player = player() if isinstance(player, type) else player
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot load the policy {spec}: {type(error).__name__}: {error}") from error
    if player is None:
        names = [key for key, value in vars(module).items() if key[0] != "_" and not isinstance(value, ModuleType)]
        raise unknown(f"name in {source}", name, names)
    check_player(f"the policy {spec}", player)
    policy = as_policy(player, spec)
    if code is None and os.path.isfile(origin := getattr(module, "__file__", None) or ""):
        code = Path(origin).read_bytes()
    policy.sha256 = None if code is None else hashlib.sha256(code).hexdigest()
    return policy


def _run_file(path: Path, code: bytes) -> ModuleType:
    """Each load runs the file afresh, so that two entrants from one file share no state."""
    name = f"gnak_policy_{hashlib.sha256(os.fsencode(path)).hexdigest()[:12]}"
    module = ModuleType(name)
    module.__file__ = str(path)
    sys.modules[name] = module
    _search_in(path.parent)
    exec(compile(code, path, "exec", dont_inherit=True), vars(module))
    return module


def _import_module(name: str) -> ModuleType:
    _search_in(Path.cwd())  # as `python -m` does, and an installed command does not
    importlib.invalidate_caches()
    return importlib.import_module(name)


def _search_in(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
