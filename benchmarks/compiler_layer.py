"""The speed-up of each piece of gnak_env/jit/: the time that its plain form takes, over the time that it takes."""

import argparse
import importlib
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache, partial
from statistics import quantiles
from types import ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np
from tabulate import tabulate

from agents.encoding import lists, side_by_side
from agents.encoding.groups import GROUPS
from gnak_env import GameBatch
from gnak_env.engine import NUM_ACTIONS, STATE, Array, afterstates, loops
from gnak_env.jit import compiler, intrinsics, threads
from gnak_env.jit.compiler import inline_kernel, without_dispatch

GAMES, REPEATS = 65_536, 31
FEATURE_GROUPS = ("board", "risk")

Run = Callable[[], float]  # does some work, and returns its seconds
Row = tuple[str, list[float]]  # what was timed, and the ratio of each repeat


def choose(condition: bool, if_true: int, if_false: int) -> int:
    return if_true if condition else if_false


def look_up(table: Array, at: tuple[int, ...]) -> Any:
    return table[at]


def prefetch(array: Array, index: int) -> None:
    pass


def count_bits(bits: int) -> int:
    count = 0
    while bits:
        count, bits = count + 1, bits & bits - 1
    return count


def compare_bytes(source: Array, start: int, count: int, value: int) -> int:
    bits = 0
    for index in range(count):
        bits |= (source.flat[start + index] == value) << index
    return bits


def copy_bytes(target: Array, to: int, source: Array, start: int, count: int) -> None:
    for index in range(count):
        target.flat[to + index] = source.flat[start + index]


def unpack_bits(target: Array, to: int, bits: int) -> None:
    for index in range(64):
        target.flat[to + index] = bits >> index & 1


def seconds_of(call: Callable[..., object], *arguments: Any, clock: Callable[[], float] = time.thread_time) -> float:
    start = clock()
    call(*arguments)
    return clock() - start


def ratios(plain: Run, ours: Run) -> list[float]:
    """The first repeat compiles, and is left out."""
    return [plain() / ours() for _ in range(1 + REPEATS)][1:]


def imported_with(module: str, *swaps: Any, is_cached: bool = False) -> ModuleType:
    """A new copy of a module and of its package, none of whose kernels is compiled yet."""
    with ExitStack() as stack:
        for swap in (patch.dict(sys.modules), *swaps):
            stack.enter_context(swap)
        if not is_cached:  # the cache knows our kernels by their source, which a swap does not change
            stack.enter_context(patch.object(compiler, "enable_caching"))
        for name in [name for name in sys.modules if name.startswith(module.rpartition(".")[0])]:
            del sys.modules[name]
        return importlib.import_module(module)


@cache
def games() -> GameBatch:
    batch = GameBatch(GAMES)
    for _ in range(100):
        batch.step(batch.random_actions())
    return batch


def stepping(module: ModuleType) -> Run:
    """Draws an action in each game, and takes it."""
    rows, seed, actions = np.arange(GAMES), np.zeros(1, np.uint64), np.empty(GAMES, np.int64)
    arrays = [array.copy() for array in (games().states, games().observations, games().masks)]
    results = [np.empty(GAMES, kind) for kind in (np.int8, np.bool_, np.int32)]
    calls = iter(range(sys.maxsize))

    def step() -> None:
        module.draw_actions(0, GAMES, seed, next(calls), arrays[0], actions)
        module.find_illegal(0, GAMES, rows, actions, arrays[0])
        module.step_games(0, GAMES, rows, actions, seed[:0], 0, True, *arrays, *results)

    return partial(seconds_of, step)


def batch_step(*swaps: Any) -> Iterator[Row]:
    yield "a batch step", ratios(stepping(imported_with(loops.__name__, *swaps)), stepping(loops))


def with_plain(plain: Callable[..., Any]) -> Iterator[Row]:
    return batch_step(patch.object(intrinsics, plain.__name__, inline_kernel(plain)))


def counting_references() -> Iterator[Row]:
    def listing(module: ModuleType) -> Run:
        views, numbers = games().observations[: GAMES // 16], np.empty((3, GAMES), np.int64)
        arguments = views, 0, 0, module.DISTINCT, numbers[0], numbers[1], np.empty(GAMES, STATE), numbers[2]
        return partial(seconds_of, module.write_afterstates, *arguments)

    plain = imported_with(afterstates.__name__, patch.dict(compiler.OPTIONS, _nrt=True))
    yield "listing afterstates", ratios(listing(plain), listing(afterstates))


def starting(*swaps: Any, is_cached: bool = False) -> float:
    return stepping(imported_with(loops.__name__, *swaps, is_cached=is_cached))()


def compiling() -> Iterator[Row]:
    stepping(loops)()
    compiled = starting()
    yield (
        "the first batch step, compiled as Numba would",
        [starting(patch.object(compiler, "is_ours", lambda _: False)) / compiled],
    )
    yield "the first batch step, with no cache", [compiled / starting(is_cached=True)]


def dispatching() -> Iterator[Row]:
    def playing(step: Callable[..., int]) -> float:
        states, legal, mask, observation = arrays
        states[:] = games().states[:1]
        count, start = loops.present_one(*arrays), time.thread_time()
        for turn in range(200):
            count = count and step(states, legal, mask, observation, int(legal[turn % count]))
        return time.thread_time() - start

    arrays = (
        np.empty(1, STATE),
        np.empty(NUM_ACTIONS, np.uint8),
        games().masks[0].copy(),
        games().observations[0].copy(),
    )
    direct = without_dispatch(loops.step_one, *arrays, 0)
    yield "a step of one game", ratios(partial(playing, loops.step_one), partial(playing, direct))


def encoding() -> Iterator[Row]:
    """The same source encodes one game at a time if a tile is one game."""
    same, states = inline_kernel(lambda given: given), games().states[:8192].copy()
    swaps = (
        patch.object(side_by_side, "side_by_side", same),
        patch.multiple(lists, rows_of=same, open_lists=lists.open_list),
    )

    def run(group: lists.FeatureGroup, arrange: Callable[[Array], Array]) -> float:
        out = lists.empty_lists(len(states), group.most_active)
        return seconds_of(lambda: group.encode(arrange(states), 0, out))

    for name in FEATURE_GROUPS:
        plain = imported_with(f"agents.encoding.groups.{name}", *swaps).GROUP
        yield (
            f"the features `{name}`",
            ratios(partial(run, plain, np.asarray), partial(run, GROUPS[name], side_by_side.in_tiles)),
        )


def waiting() -> Iterator[Row]:
    """Against threads that sleep at once. The time on the clock needs two idle cores."""
    batch = GameBatch(2048, threads=2)

    def run(clock: Callable[[], float]) -> float:
        return seconds_of(lambda: [batch.step(batch.random_actions()) for _ in range(60)], clock=clock)

    def run_sleeping(clock: Callable[[], float]) -> float:
        with patch.multiple(threads, _watch_for_result=len, _watch_for_task=len, _idle=sleepers):
            return run(clock)

    sleepers: list[object] = []
    for name, clock in (("on the clock", time.perf_counter), ("of the processor", time.process_time)):
        yield f"a step in two threads, time {name}", ratios(partial(run_sleeping, clock), partial(run, clock))


PIECES: dict[str, Callable[[], Iterator[Row]]] = {
    **{
        plain.__name__: partial(with_plain, plain)
        for plain in (copy_bytes, unpack_bits, compare_bytes, choose, look_up, count_bits, prefetch)
    },
    "nrt": counting_references,
    "inline_kernel": lambda: batch_step(patch.object(compiler, "inline_kernel", compiler.kernel)),
    "without_dispatch": dispatching,
    "compiling": compiling,
    "vectors": encoding,
    "watching": waiting,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pieces", nargs="*", metavar="PIECE", help=f"of {', '.join(PIECES)} (default: all)")
    pieces, rows = parser.parse_args().pieces or PIECES, []
    for name in set(pieces) - set(PIECES):
        parser.error(f"unknown piece {name!r}")
    for name in pieces:
        for work, repeats in PIECES[name]():
            low, middle, high = quantiles(repeats) if len(repeats) > 1 else (None, repeats[0], None)
            rows.append([name, work, middle, low, high])
            print(*rows[-1], file=sys.stderr)
    print(tabulate(rows, ["piece", "work", "plain / ours", "lower quartile", "upper"], floatfmt=".2f"))


if __name__ == "__main__":
    main()
