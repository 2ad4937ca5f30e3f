"""Checks on what callers pass in, so that nothing reaches a kernel unchecked."""

import difflib
import reprlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

MAX_SEED = 2**64 - 1


def shown(value: object) -> str:
    """A value as an error message quotes it: short, whatever its size."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int) and value.bit_length() > 128:
        return "a huge number"
    return " ".join(reprlib.repr(value).split())


def is_integer(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool | np.timedelta64)


def is_list(value: object) -> TypeGuard[Sequence[Any]]:
    """Any sequence but text: a list, a tuple, or a config library's own list."""
    return isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray)


def check_integer(name: str, value: Any, low: int, high: int) -> int:
    if not is_integer(value) or not low <= value <= high:
        raise ValueError(f"{name} must be an integer from {low:,} to {high:,}, not {shown(value)}")
    return int(value)


def check_seed(seed: Any) -> int:
    if not is_integer(seed) or not 0 <= int(seed) <= MAX_SEED:
        raise ValueError(f"seed must be an integer from 0 to 2**64 - 1, not {shown(seed)}")
    return int(seed)


def check_integers(
    name: str, values: Any, count: int | None, dtype: type[np.integer[Any]], games: NDArray[Any] | None = None
) -> NDArray[Any]:
    """One integer for each game, as a plain array of `dtype`. `games` gives the rows their names in an error."""
    try:
        # As objects, the items of a list keep their types: NumPy would turn True into 1, and 2**63 into a float.
        array = np.array(values, dtype=object) if isinstance(values, list | tuple) else np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise ValueError(f"{name} must be an array of integers: {error}") from None
    if array.ndim != 1 or count not in (None, len(array)):
        wanted = "one dimension" if count is None else f"the shape ({count},), one for each game"
        raise ValueError(f"{name} must have {wanted}, not the shape {array.shape}")
    if array.dtype == dtype and array.flags.carray:
        return array
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    if array.dtype.kind in "iu" and low <= int(array.min(initial=0)) and int(array.max(initial=0)) <= high:
        return array.astype(dtype)
    rows: Iterable[int] = range(len(array))
    if array.dtype.kind == "f":  # blame a fraction, if there is one
        rows = np.argsort(array == np.floor(array), kind="stable")
    for row in rows:
        value, where = array[row], "" if games is None else f"game {games[row]}: "
        if not is_integer(value):
            raise ValueError(f"{where}{name} must be integers, not {shown(value)}")
        if not low <= int(value) <= high:
            raise ValueError(f"{where}{shown(value)} is out of range for {name}")
    return array.astype(dtype)


def unknown(kind: str, value: object, known: Collection[str]) -> ValueError:
    """The error for a name that is not among `known`, with the nearest one as a hint."""
    nearest = difflib.get_close_matches(value[:100].lower(), known, n=1) if isinstance(value, str) else []
    hint = f"did you mean {nearest[0]!r}? Choose" if nearest else "choose"
    return ValueError(f"unknown {kind} {shown(value)}: {hint} from {', '.join(known)}")


def check_name(kind: str, value: object, known: Collection[str]) -> str:
    """One of the lower-case names in `known`, written in any letter case."""
    if isinstance(value, str) and (name := value.strip().lower()) in known:
        return name
    raise unknown(kind, value, known)


def check_keys(what: str, mapping: object, known: Collection[str]) -> dict[str, Any]:
    """A copy of `mapping` with its keys tidied. Unknown and repeated keys are errors."""
    if not isinstance(mapping, Mapping):
        raise ValueError(f"{what} must map names to values, not be {shown(mapping)}")
    tidy: dict[str, Any] = {}
    for key, value in mapping.items():
        name = check_name(f"key in {what}", key, known)
        if name in tidy:
            raise ValueError(f"the key {name!r} is repeated in {what}")
        tidy[name] = value
    return tidy
