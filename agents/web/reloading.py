"""A policy that gets a fresh start when it has failed or hung."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from agents.loading.named import NamedPolicy
from agents.loading.names import load_policy
from agents.policies.base import Policy
from agents.policies.pair import players_in
from gnak_env import PolicyError

SECONDS_TO_HANG = 5.0

Answer = TypeVar("Answer")


class Reloading:
    """It is loaded again from its name after a failure, or once an unanswered call has held up a later one."""

    def __init__(self, name: str, policy: Policy | None = None) -> None:
        self.name, self._policy = name, policy
        self._queue, self._answered, self._deadline = threading.Lock(), threading.Event(), 0.0
        self._answered.set()

    def ask(self, work: Callable[[Policy], Answer]) -> Answer:
        with self._queue:
            if not self._answered.wait(self._deadline - time.monotonic()):
                self._drop(self._policy)
            policy = self._policy = self._policy or self._load()
            answered = self._answered = threading.Event()
            self._deadline = time.monotonic() + SECONDS_TO_HANG
        try:
            return work(policy)
        except PolicyError:
            self._drop(policy)
            raise
        finally:
            answered.set()

    def _load(self) -> Policy:
        try:
            return load_policy(self.name)
        except (ValueError, OSError) as error:
            raise PolicyError(self.name, f"did not load: {error}", np.zeros(1), 0) from error

    def _drop(self, policy: Policy | None) -> None:
        if self._policy is policy:
            self._policy = None
        for member in players_in(policy) if policy else ():
            if isinstance(member, NamedPolicy):
                member.end_process()  # or a call that hangs would keep it, and perhaps a core
