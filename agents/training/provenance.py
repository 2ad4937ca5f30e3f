"""Loads a run's players and starts from the present folder, each with what tells it from any other."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agents.loading.composites import split_pair
from agents.loading.names import load_policy
from agents.policies.base import Policy
from agents.policies.mixture import MixedPolicy
from agents.policies.pair import Pair, players_in
from agents.training.settings import Settings
from gnak_env import Game, Rules, read_starts
from gnak_env.play.players import check_plays_under
from gnak_env.play.runner import ask_one

_PROBES = 64
Loader = Callable[..., Policy]


class Input(NamedTuple):
    value: Any  # what the learner is given
    contents: list[Any]  # hashes, which are the same wherever the files lie
    files: Mapping[str, str] = {}  # by their paths from the folder that it was loaded in
    probes: Mapping[str, tuple[list[int], list[int]]] = {}  # no file tells if an object has changed, so its choices do

    def facts(self, role: str) -> dict[str, Any]:
        """For a run's origin. An object that chooses otherwise the second time is known only by its name."""
        choices = {key: once if once == again else [] for key, (once, again) in self.probes.items()}
        return {f"{role}_contents": self.contents, role: dict(self.files), **choices}


def load_input(role: str, settings: Settings, passed: Any, is_on_ray: bool, load: Loader = load_policy) -> Input:
    """`passed` is what `label_objects` has kept for this setting."""
    if (names := getattr(settings, role)) is None:
        return Input(None, [])
    if role == "starts":
        if passed is None and _is_label(names):
            raise ValueError("the starts were a list, which no file holds: pass them to agents.train again")
        starts = read_starts(os.path.expanduser(names) if passed is None else passed, settings.rules)
        return Input(starts, [starts.sha256])
    device = device_of(role, settings.device, is_on_ray)
    teams, contents, probes = list[Policy](), [], {}
    for place, name in enumerate([names] if isinstance(names, str) else names):
        members = load_members(role, name, passed or {}, settings.seed, device, load)
        teams.append((Pair(*members) if len(members) == 2 else members[0]).for_new_match())
        check_plays_under(teams[-1], settings.rules)
        contents.append([each.sha256 or each.name for member in members for each in _known_by(member)])
        if any(label in name for label in passed or {}):
            probed = teams[-1].for_new_match()  # one for both, since two copies may draw the same random numbers
            probes[f"{role}_{place}_choices"] = _choices(probed, settings.rules), _choices(probed, settings.rules)
    files = from_here({path: sha for team in teams for path, sha in team.files.items()})
    return Input(teams[0] if isinstance(names, str) else teams, contents, files, probes)


def device_of(role: str, device: str, is_on_ray: bool) -> str:
    """Ray's workers play on their CPUs, and the curve is measured here."""
    return "cpu" if is_on_ray and role != "curve_opponents" else device


def load_members(
    role: str, name: str, passed: Mapping[str, Policy], seed: int, device: str, load: Loader
) -> list[Policy]:
    members = []
    for place, part in enumerate([name] if name in passed else split_pair(name)):
        if part not in passed and _is_label(part):
            raise ValueError(f"the {role} {part} is an object, which no file holds: pass it to agents.train again")
        members.append(passed.get(part) or load(part, seed ^ place, device=device))
    return members


def from_here(files: Mapping[Path, str]) -> dict[str, str]:
    return {os.path.relpath(path) if path.drive == Path.cwd().drive else str(path): sha for path, sha in files.items()}


def _known_by(policy: Policy) -> list[Policy]:
    """A mixture's members count too, since one may be a test partner."""
    return [policy, *players_in(policy)] if isinstance(policy, MixedPolicy) else [policy]


def _is_label(name: str) -> bool:
    return name.startswith("<") and not os.path.exists(name)


def _choices(policy: Policy, rules: Rules) -> list[int]:
    """In some fixed positions. Stored runs hold these, so the positions never change."""
    if isinstance(policy, MixedPolicy):  # one game would draw only some of them
        return [choice for member in policy.members for choice in _choices(member, rules)]
    game, generator, choices = Game(0, rules), np.random.RandomState(0), list[int]()
    while game.to_move and len(choices) < _PROBES:
        if len(legal := game.legal_actions()) > 1:
            choices.append(ask_one(policy, game))
        game.step(legal[generator.randint(len(legal))])
    return choices
