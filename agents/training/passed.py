"""Objects that are passed in the place of names. Settings are stored as JSON, so they hold only a label for each."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from agents.evaluation.entrants import numbered_apart
from agents.loading.user_code import name_of_class
from agents.policies.base import Policy
from agents.policies.custom import as_policy, for_a_match
from gnak_env import Game, Rules
from gnak_env.play.players import as_choices, check_player, name_of
from gnak_env.play.runner import ask_one

PLAYERS = ("opponent", "partner", "curve_opponents")
_PROBES = 64


def set_aside(values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings with labels, and the objects: the network's class, the starts, and each role's players by place."""
    labelled, objects = dict(values), dict[str, Any]()
    if isinstance(network := values.get("network"), type):
        labelled["network"], objects["network"] = name_of_class(network), network
    if not isinstance(starts := values.get("starts"), str | int | float | None):
        labelled["starts"], objects["starts"] = "<positions>", starts
    for role in PLAYERS:
        given = as_choices(values.get(role))
        if own := {place: each for place, each in enumerate(given) if _is_object(each)}:
            for player in own.values():
                check_player(role, player)
            objects[role] = {place: as_policy(player) for place, player in own.items()}
            names = dict(zip(own, numbered_apart([name_of(each).strip("<>") for each in own.values()]), strict=True))
            labels = [f"<{names[place]}>" if place in own else each for place, each in enumerate(given)]
            labelled[role] = labels if len(labels) > 1 else labels[0]
    return labelled, objects


def is_label(name: str) -> bool:
    """The brackets keep a function that is called greedy from being taken for the built-in policy."""
    return name.startswith("<") and name.endswith(">") and not os.path.exists(name)


def _is_object(value: object) -> bool:
    return not isinstance(value, str | int | float | list | tuple | dict | None)  # those are for the settings to check


def probe_choices(policy: Policy, rules: Rules) -> tuple[list[int], list[int]]:
    """What it chooses in some fixed positions, twice over. Stored runs hold these, so the positions never change."""
    seated = for_a_match(policy)  # one for both, since two copies may draw the same random numbers
    return _choices(seated, rules), _choices(seated, rules)


def _choices(policy: Policy, rules: Rules) -> list[int]:
    game, generator, choices = Game(0, rules), np.random.RandomState(0), list[int]()
    while game.to_move and len(choices) < _PROBES:
        if len(legal := game.legal_actions()) > 1:
            choices.append(ask_one(policy, game))
        game.step(legal[generator.randint(len(legal))])
    return choices
