"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import sys
from typing import Any, NoReturn

from tqdm import tqdm

_SECONDS_BETWEEN_LINES = 10


class _Lines:
    def write(self, text: str) -> None:
        if line := text.strip():
            print(line, file=sys.stderr)

    def flush(self) -> None:
        sys.stderr.flush()


def progress_bar(total: float, figures: str = "{n_fmt}/{total_fmt}{unit}, ", **options: Any) -> "tqdm[NoReturn]":
    """In a log the first line waits, so that a quick failure is the only one."""
    is_terminal = sys.stderr.isatty()
    layout = (
        "{desc}{percentage:3.0f}%" + ("|{bar}| " if is_terminal else ", ") + figures + "{elapsed}<{remaining}{postfix}"
    )
    if not is_terminal:
        options = {"file": _Lines(), "mininterval": _SECONDS_BETWEEN_LINES, "delay": 2, "position": 0, **options}
    return tqdm(total=total, bar_format=layout, miniters=0, smoothing=0, **options)
