"""Objects that are passed in the place of names. Settings are stored as JSON, so they hold only a label for each."""

from collections.abc import Mapping
from typing import Any

from agents.evaluation.entrants import unique_names
from agents.loading.patterns import policies_of
from agents.loading.user_code import name_of_class
from agents.policies.custom import as_policy
from gnak_env.play.players import check_player, name_of

PLAYERS = ("opponent", "partner", "curve_opponents")


def label_objects(values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings with labels and with no patterns, and the objects: the network, the starts and the players."""
    labelled, objects = dict(values), dict[str, Any]()
    if isinstance(network := values.get("network"), type):
        labelled["network"], objects["network"] = name_of_class(network), network
    if not isinstance(starts := values.get("starts"), str | int | float | None):
        labelled["starts"], objects["starts"] = "<positions>", starts
    for role in values.keys() & PLAYERS:
        objects[role] = {}
        choices = values[role] if isinstance(values[role], list) else [values[role]]
        names = [_label(role, each, objects[role]) for choice in choices for each in policies_of(choice)]
        is_one = len(names) == 1 and (isinstance(names[0], str) or not isinstance(values[role], list))
        labelled[role] = names[0] if is_one else names
    return labelled, objects


def _label(role: str, player: Any, passed: dict[str, Any]) -> Any:
    """A tuple is a team. The brackets keep a function that is called greedy from being taken for the built-in one."""
    if isinstance(player, tuple):
        members = [_label(role, member, passed) for member in player]
        if len(members) not in (1, 2) or not all(isinstance(member, str) for member in members):
            raise ValueError(f"a tuple for {role} is a team of two policies, not {members}: for several, give a list")
        return "+".join(members)
    if isinstance(player, str | int | float | list | dict | None):  # which is for the settings to check
        return player
    check_player(role, player)
    name = unique_names([*(label[1:-1] for label in passed), name_of(player).strip("<>")])[-1]
    passed[f"<{name}>"] = as_policy(player)
    return f"<{name}>"
