"""Reads JSON and TOML files as people save them, within limits."""

import io
import json
import os
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gnak_env.checks import shown

MAX_FILE_BYTES = 2**20
MAX_NESTING = 32
_TOO_DEEP = f"it is nested deeper than the limit of {MAX_NESTING} levels"

_BRACKETS_AND_STRINGS = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)
_STRING_OR_ODD_SPACE = re.compile('("[^"\n]*")|[\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]')


def not_text(error: UnicodeDecodeError, lines_read: int = 0) -> str:
    """The message for bytes that could not be decoded."""
    before = error.object[: error.start].decode(error.encoding)
    line = lines_read + len(re.split(r"\r\n?|\n", before))
    return f"line {line}: it is not {error.encoding.upper()} text: save the file as UTF-8"


def read_text(path: str | os.PathLike[str]) -> str:
    with open(path, "rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
    try:
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read().rstrip("\x1a")
    except UnicodeDecodeError as error:
        raise ValueError(not_text(error)) from None


def parse_json(text: str, parse_float: Callable[[str], Any] = float) -> Any:
    """`json.loads`, but a repeated key or deep nesting is an error."""
    depth = 0
    for token in _BRACKETS_AND_STRINGS.finditer(text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth > MAX_NESTING:
            raise ValueError(_TOO_DEEP)
    try:
        return json.loads(text, object_pairs_hook=_without_repeats, parse_float=parse_float)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not valid JSON: {error}") from None


def parse_toml(text: str) -> dict[str, Any]:
    if max((line.count(".") for line in text.splitlines() if not line.lstrip().startswith("#")), default=0) > 1000:
        raise ValueError(_TOO_DEEP)  # long dotted keys are slow
    try:
        return tomllib.loads(text, parse_float=whole_if_possible)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"at line (\d+)", str(error))
        quoted = text.split("\n")[int(line[1]) - 1] if line else text.rstrip().rpartition("\n")[2]
        raise ValueError(f"it is not valid TOML: {error} in {shown(quoted.strip())}") from None


def read_data(path: str | os.PathLike[str]) -> Any:
    """The contents of a JSON or TOML file. An error names the file."""
    try:
        text = _STRING_OR_ODD_SPACE.sub(lambda found: found[1] or " ", read_text(path))
        if not text.strip():
            raise ValueError("it is empty")
        is_json = Path(path).suffix.lower() in (".json", ".jsonl") or re.match(r"[\s\[]*\{", text)
        return parse_json(text, whole_if_possible) if is_json else parse_toml(text)
    except ValueError as error:
        raise ValueError(f"cannot read {path}: {error}") from None


def whole_if_possible(text: str) -> int | float:
    """Reads 72.0 and 1e7 as the integers that were meant."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key {shown(key)} is repeated")
        mapping[key] = value
    return mapping
