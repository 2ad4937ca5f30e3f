"""Pickles that another process can open, though it lacks the user's files."""

import sys
from pickle import loads as unpack

import cloudpickle

from gnak_env.modules import is_users_own

__all__ = ["pack", "unpack"]


def pack(value: object) -> bytes:
    """Users' own modules go by value, with whatever they have loaded. Installed packages go by name."""
    already = cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in list(sys.modules) if name not in already and is_users_own(name)]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(value)
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
