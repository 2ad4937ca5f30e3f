"""Commands that a user can paste into this system's shell."""

import re
import shlex
import sys
from collections.abc import Sequence

# A doubled quote keeps cmd.exe inside the quotes. Nothing hides a % there, so it stands outside them.
_IN_QUOTES = {'"': '""', "%": '"^%"', "": ""}


def command_line(words: Sequence[str]) -> str:
    """Quoted for cmd.exe on Windows, and elsewhere for a POSIX shell."""
    return " ".join(map(_for_cmd if sys.platform == "win32" else shlex.quote, words))


def _for_cmd(word: str) -> str:
    """`subprocess.list2cmdline` would leave &, |, <, >, ^ and % for cmd.exe to act on."""
    if re.fullmatch(r"[\w@+=:,./\\-]+", word):
        return word
    return '"' + re.sub(r'(\\*)(["%]|\Z)', lambda found: found[1] * 2 + _IN_QUOTES[found[2]], word) + '"'
