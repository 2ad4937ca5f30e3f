"""A function from text to text, such as a call to a language model, as a policy."""

import inspect
import random
from collections.abc import Callable
from typing import Any

from agents.policies.base import Policy
from gnak_env import Game, describe_rules
from gnak_env.checks import check_integer, shown
from gnak_env.play.stopping import stop_if_cancelled
from gnak_env.play.transcripts import Exchange, tell

_MOST_RETRIES = 100


class TextAgent(Policy):
    """Plays by `complete(prompt) -> reply`, which is never copied, and is not asked about a forced move.

    An unclear reply is sent back with what is wrong, up to `retries` times. Then the move is given up, and a random
    legal one is played. `name` is its name in results, and by default the function's.
    """

    name = "TextAgent"
    games_at_once = 2  # one deal at a time, so that little is lost if it stops

    def __init__(self, complete: Callable[[str], str], retries: int = 2, name: str | None = None) -> None:
        if not callable(complete) or inspect.iscoroutinefunction(complete):
            raise ValueError(f"TextAgent takes a function from text to text that is not async, not {shown(complete)}")
        self._complete, self._retries = _NeverCopied(complete), check_integer("retries", retries, 0, _MOST_RETRIES)
        is_def = inspect.isfunction(complete) and complete.__name__.isidentifier()
        if name := name or getattr(complete, "name", None) or (complete.__name__ if is_def else None):
            self.name = str(name)

    def act(self, game: Game) -> int:
        if len(legal := game.legal_actions()) == 1:
            return legal[0]
        prompt = question = text_of(game)
        for retries_left in range(self._retries, -1, -1):
            stop_if_cancelled()
            if not isinstance(reply := self._complete.function(prompt), str):
                raise TypeError(f"its function must return text, not {shown(reply)}")
            try:
                action = game.parse(reply)
            except ValueError as error:
                tell(Exchange(prompt, reply, str(error), gives_up=not retries_left))
                prompt += f"\n\nYour reply: {reply}\n\n{error}"
            else:
                tell(Exchange(prompt, reply, None, gives_up=False))
                return action
        return random.Random(question).choice(legal)  # the same in any order of calls


def text_of(game: Game) -> str:
    """The rules, and then the decision."""
    return f"{describe_rules(game.rules)}\n\n{game.prompt()}"


class _NeverCopied:
    def __init__(self, function: Callable[[str], str]) -> None:
        self.function = function

    def __deepcopy__(self, memo: dict[int, Any]) -> "_NeverCopied":
        return self

    _copy_for_an_agent = __deepcopy__
