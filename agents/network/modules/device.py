"""Where a torch network computes, and how several threads share that place."""

import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cached_property
from typing import Any

import torch

from gnak_env.checks import shown
from gnak_env.engine import Array

# One for the process, since torch's generators are global, and its backend for mps takes one thread at a time.
_ONE_AT_A_TIME = threading.RLock()
_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "not enough memory", "invalid buffer size")


def usable_device(name: str) -> torch.device:
    try:
        where = torch.device(name)
        with nullcontext() if where.type == "cpu" else _ONE_AT_A_TIME:
            torch.ones(1, device=where).cpu()
        return where
    except Exception as error:  # torch raises several kinds, depending on its build
        raise ValueError(f"the device {shown(name)} cannot be used: {str(error).splitlines()[0]}") from None


class Device:
    """All work on the device is done within `turn()`.

    Turns on an accelerator come one at a time, and each ends by reading a result. So while one thread has the device,
    the others step their games. Turns on the CPU overlap, unless `is_exclusive` or seeded.
    """

    def __init__(self, name: str = "cpu", is_exclusive: bool = False) -> None:
        self.where = usable_device(name)
        self.is_accelerator = self.where.type != "cpu"
        self._is_exclusive = is_exclusive or self.is_accelerator

    @cached_property
    def _has_bfloat16(self) -> bool:
        if self.where.type == "cuda":
            return torch.cuda.get_device_capability(self.where) >= (8, 0)
        return self.is_accelerator

    @contextmanager
    def turn(self, seed: int | None = None) -> Iterator[None]:
        """With a seed, what torch draws meanwhile depends on it alone, and the caller's generators are left alone."""
        with ExitStack() as stack:
            if self._is_exclusive or seed is not None:  # another run in this process may seed them too
                stack.enter_context(_ONE_AT_A_TIME)
            if seed is not None:
                stack.enter_context(self._seeded(seed))
            stack.enter_context(_waits.paused())
            yield

    @contextmanager
    def _seeded(self, seed: int) -> Iterator[None]:
        accelerators = [self.where] if self.is_accelerator else []
        with torch.random.fork_rng(accelerators, device_type=self.where.type):
            torch.default_generator.manual_seed(seed)
            for accelerator in accelerators:
                backend = torch.get_device_module(accelerator)
                getattr(backend, "manual_seed_all", backend.manual_seed)(seed)
            yield

    def mixed_precision(self, precision: str) -> AbstractContextManager[Any]:
        is_mixed = self._has_bfloat16 if precision == "auto" else precision == "bfloat16"
        return torch.autocast(self.where.type, torch.bfloat16) if is_mixed else nullcontext()

    def upload(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(array).to(self.where)

    def waiting_share(self) -> float:
        """Of the time since the last call, the share in which no thread had a turn."""
        return _waits.share()


class _Waits:
    def __init__(self) -> None:
        self._lock, self._turns, self._waited = threading.Lock(), 0, 0.0
        self._asked_at = self._counted_at = time.perf_counter()

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._count(1)
        try:
            yield
        finally:
            self._count(-1)

    def _count(self, new_turns: int) -> None:
        with self._lock:
            now = time.perf_counter()
            self._waited += 0 if self._turns else now - self._counted_at
            self._turns, self._counted_at = self._turns + new_turns, now

    def share(self) -> float:
        self._count(0)
        with self._lock:
            share = self._waited / (self._counted_at - self._asked_at)
            self._waited, self._asked_at = 0.0, self._counted_at
        return share


_waits = _Waits()  # one for the process, so that the matches of a curve count as work too


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """For the calling thread. Compiled code runs only with the number that it was compiled with."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA and NumPy have an exception of their own for it."""
    said = str(error).lower() if isinstance(error, RuntimeError) else ""
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(words in said for words in _OUT_OF_MEMORY)


@contextmanager
def if_out_of_memory(advice: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise ValueError(f"there is not enough memory: {advice}") from None
