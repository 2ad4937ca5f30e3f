"""Pickles that another process can open, though it lacks the user's files."""

import io
import os
import pickle
import sys
import traceback
from contextlib import suppress
from pickle import loads as unpack
from types import FunctionType
from typing import Any

import cloudpickle

from gnak_env.modules import OUR_PACKAGES, is_users_own

__all__ = ["known_base", "pack", "pack_error", "pack_reply", "unpack"]


class _WithLogs(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """The other side appends to a text file that is open for writing, where opening it again would empty it."""
        if (
            type(value) is io.TextIOWrapper
            and getattr(value, "mode", "r") in ("w", "a")
            and os.path.isfile(str(value.name))
        ):
            value.flush()
            return open, (os.path.abspath(value.name), "a", 1, value.encoding)
        return super().reducer_override(value)


def pack(value: object) -> bytes:
    """Users' own modules go by value, with whatever they have loaded. Installed packages go by name."""
    already = cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in list(sys.modules) if name not in already and is_users_own(name)]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        _WithLogs(file := io.BytesIO()).dump(value)
        return file.getvalue()
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


class _WithoutUsersCode(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType) and is_users_own(value.__module__):
            raise pickle.PicklingError
        return NotImplemented


def pack_reply(reply: object) -> bytes:
    """`pack` takes milliseconds, and is needed only for the rare reply that holds a user's own class."""
    try:
        _WithoutUsersCode(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(reply)
    except (pickle.PicklingError, AttributeError):
        return pack(reply)
    return file.getvalue()


def pack_error(error: BaseException) -> bytes:
    """With its traceback as a note. One of a class that the program may lack, or cannot make, gets a namesake."""
    kind, message = type(error), str(error)
    notes = ["In the policy's own process:\n" + "".join(traceback.format_exception(error)).rstrip()]
    with suppress(Exception):
        if known_base(kind) is kind:
            error.__notes__ = notes
            unpack(packed := pack(error))
            return packed
    base = next(each for each in kind.__mro__ if each.__module__ == "builtins" and _takes_a_message(each))
    return pack(type(kind.__name__, (base,), {"__str__": lambda self: message, "__notes__": notes})(message))


def known_base(kind: type) -> Any:
    return next(each for each in kind.__mro__ if each.__module__.partition(".")[0] in ("builtins", *OUR_PACKAGES))


def _takes_a_message(kind: type) -> bool:
    return not issubclass(kind, BaseExceptionGroup | UnicodeDecodeError | UnicodeEncodeError | UnicodeTranslateError)
