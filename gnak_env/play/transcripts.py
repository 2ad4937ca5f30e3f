"""The prompts and replies behind a move. An agent tells them to whoever asked for the move, however it is wrapped."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple


class Exchange(NamedTuple):
    """A prompt and its reply."""

    prompt: str
    reply: str
    error: str | None  # why the reply is invalid
    gives_up: bool  # it was the last try, and a random move was played
    move: int = 0  # of the game, from 1. The runner fills in this and the seat
    seat: str = ""


Listener = Callable[[Exchange], None]

_listener: ContextVar[Listener] = ContextVar("listener", default=lambda exchange: None)


def tell(exchange: Exchange) -> None:
    _listener.get()(exchange)


def listening(listener: Listener, call: Callable[..., Any], *arguments: Any) -> Any:
    """`call(*arguments)`, during which the listener hears all that is told."""
    token = _listener.set(listener)
    try:
        return call(*arguments)
    finally:
        _listener.reset(token)


def count_replies(exchanges: Sequence[Exchange]) -> dict[str, int]:
    return {
        "replies": len(exchanges),
        "invalid_replies": sum(each.error is not None for each in exchanges),
        "moves_given_up": sum(each.gives_up for each in exchanges),
    }
