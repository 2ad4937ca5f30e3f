"""Users' kernels in the cache, its pruning, forks while a kernel is loaded, and slices."""

import multiprocessing
import os
import threading
import time

import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock

from gnak_env.engine import kernel, run_in_slices
from gnak_env.jit.cache import KEPT_DAYS
from tests.support import python

NAMESAKES = """
import enum, sys
import numba
import numpy as np
import settings
from gnak_env.engine import kernel

class Bold:
    @kernel
    def score(x):
        return x + 1

class Wary:
    @kernel
    def score(x):
        return x + 2

def adding(number):
    return kernel(lambda x: x + number)

def calling(other):
    return kernel(lambda x: other(x))

@kernel
def redefined(x):
    return x + 3
first = redefined
@kernel
def redefined(x):
    return x + 4

GIVEN = settings.GIVEN = int(sys.argv[1])
TABLE = np.arange(2000)
TABLE[1000] = GIVEN
Level = enum.IntEnum("Level", {"HIGH": GIVEN})
plain = numba.njit(lambda x: x + GIVEN)

@kernel
def recursive(x):
    return GIVEN if x > 0 else recursive(x + 1)

fixed = [Bold.score, Wary.score, first, redefined, kernel(lambda x: x + 5), kernel(lambda x: x + 6)]
fixed += [adding(7), adding(8), calling(Bold.score), calling(Wary.score)]
given = [adding(GIVEN), calling(plain), recursive, kernel(lambda x: TABLE[1000]), kernel(lambda x: settings.GIVEN)]
given += [kernel(lambda x: Level.HIGH.value), kernel(lambda x, y=GIVEN: y)]
print([score(0) for score in fixed], {score(0) for score in given})
print([sum(not score.stats.cache_hits for score in group) for group in (fixed, given)])
"""

APART = """
import sys
from gnak_env.engine import kernel

def adding(number):
    return kernel(lambda x: x + number)

one, two = adding(1), adding(2)
both = kernel(lambda x: 10 * one(x) + two(x))
print([globals()[name](0) for name in sys.argv[1:]])
"""


def run(folder, source, *arguments):
    (folder / "mine.py").write_text(source)
    (folder / "settings.py").touch()
    done = python("mine.py", *arguments, cwd=folder, env={"NUMBA_CACHE_DIR": str(folder)})
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_each_kernel_has_its_own_cache_entry_which_follows_the_values_that_it_reads(tmp_path):
    results = "[1, 2, 3, 4, 5, 6, 7, 8, 1, 2]"
    assert run(tmp_path, NAMESAKES, 20) == [results + " {20}", "[10, 7]"]
    assert run(tmp_path, NAMESAKES, 30) == [results + " {30}", "[0, 7]"]
    assert run(tmp_path, NAMESAKES, 20) == [results + " {20}", "[0, 0]"]


def test_namesakes_that_two_processes_cached_stay_apart_in_a_third(tmp_path):
    assert run(tmp_path, APART, "one") + run(tmp_path, APART, "two") == ["[1]", "[2]"]
    assert run(tmp_path, APART, "one", "two", "both") == ["[1, 2, 12]"]


def test_a_new_kernel_prunes_only_our_files_that_are_long_unused(tmp_path):
    root, ours = tmp_path / "gnak-gnak", "0" * 32 + ".nbc"
    assert run(tmp_path, APART, "one") == ["[1]"]
    [in_use] = root.rglob("*.nbc")
    old, recent, mixed, link = (root / (digit * 16) for digit in "abcd")
    kept = [recent / ours, mixed / "notes.txt", root / "mine" / ours, tmp_path / "elsewhere" / ours]
    for file in (*kept, old / ours, old / "complete", mixed / ours):
        file.parent.mkdir(exist_ok=True)
        file.touch()
    link.symlink_to(tmp_path / "elsewhere")
    for folder in root.iterdir():
        then = time.time() - (KEPT_DAYS + (-1 if folder == recent else 1)) * 24 * 3600
        os.utime(folder, (then, then))

    assert run(tmp_path, APART, "one") == ["[1]"]
    assert run(tmp_path, APART + "# edited", "two") == ["[2]"]
    assert [file for file in (*kept, in_use) if not file.exists()] == []
    assert [path for path in (old, mixed / ours) if path.exists()] == []


@pytest.mark.parametrize(("count", "threads"), [(np.int8(120), 3), (120, np.int8(3)), (np.uint8(120), np.uint8(3))])
def test_slices_are_cut_alike_for_numpy_integers(count, threads):
    assert run_in_slices(range, count, threads) == [range(40), range(40, 80), range(80, 120)]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_can_compile_though_it_was_forked_while_a_thread_was_compiling():
    is_compiling, has_forked = threading.Event(), threading.Event()

    def compile_slowly():
        with global_compiler_lock:
            is_compiling.set()
            has_forked.wait(0.3)

    threading.Thread(target=compile_slowly).start()
    is_compiling.wait()
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    context.Process(target=lambda: theirs.send(kernel(lambda x: x + 1)(1)), daemon=True).start()
    has_forked.set()
    assert ours.poll(60)
    assert ours.recv() == 2
