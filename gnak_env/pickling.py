"""Unpickling for objects that write in their arrays."""

from typing import Any

import numpy as np


class OwnsArrays:
    """Pickle's protocol 5, as Ray uses it, can hand over read-only buffers. These are copied."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: _writable(value) for name, value in state.items()})


def _writable(value: Any) -> Any:
    if isinstance(value, np.ndarray) and not value.flags.carray:
        return value.copy()
    if type(value) in (list, tuple):
        return type(value)(map(_writable, value))
    return {key: _writable(each) for key, each in value.items()} if type(value) is dict else value
