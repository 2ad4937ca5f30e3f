"""From what `--rules` takes to `Rules`."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gnak_env import Rules
from gnak_env.formats.files import parse_json, read_data, whole_if_possible

_OUTSIDE_QUOTES = re.compile(r'("(?:[^"\\]|\\.)*")|[A-Z]')

RulesSpec = Rules | Mapping[str, Any] | str | os.PathLike[str] | None


def parse_rules(rules: RulesSpec) -> Rules:
    """The `Rules` of whatever `--rules` takes: options such as "pawns=1,track_length=48", JSON, or a file."""
    if not isinstance(rules, str | os.PathLike):
        return rules if isinstance(rules, Rules) else Rules.from_dict({} if rules is None else rules)
    text = os.fspath(rules)
    if text.lstrip().startswith("{"):
        try:
            return Rules.from_dict(parse_json(text))
        except ValueError as error:
            raise ValueError(f"cannot read --rules: {error}") from None
    if os.path.exists(text):
        options = read_data(text)
        return Rules.from_dict(
            options["rules"] if isinstance(options, dict) and list(options) == ["rules"] else options
        )
    if "=" not in text:
        raise ValueError(f"--rules takes a file or options such as track_length=64, and there is no file {text}")
    return Rules.from_dict(parse_assignments(text.split(",")))


def given_rules(rules: RulesSpec) -> Rules | None:
    """None leaves the choice to the runs that are named."""
    return None if rules is None else parse_rules(rules)


def rules_files(rules: RulesSpec) -> list[Path]:
    return [Path(rules)] if isinstance(rules, str | os.PathLike) and os.path.isfile(rules) else []


def parse_assignments(assignments: list[str]) -> dict[str, Any]:
    """`name=value` pairs. A value is JSON, with true, false and null in any letter case, or else text."""
    values: dict[str, Any] = {}
    for assignment in filter(str.strip, assignments):
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise ValueError(f"{assignment!r} is not of the form name=value")
        if name.lower() in values:
            raise ValueError(f"the key {name!r} is repeated")
        try:
            values[name.lower()] = parse_json(
                _OUTSIDE_QUOTES.sub(lambda part: part[1] or part[0].lower(), text), whole_if_possible
            )
        except ValueError:
            values[name.lower()] = text
    return values
