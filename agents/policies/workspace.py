"""Opens the named policies in environments that were pickled when a policy ran inside the program.

Those pickles name these classes. Each copy in them moves into a process of its own, with the state that it had.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agents.loading.guest import Entry
from agents.loading.hosted import Hosted
from agents.loading.user_code import NamedCode
from agents.policies.custom import CopiedPolicy as LoadedPolicy
from agents.policies.search import SearchWith

__all__ = ["LoadedPolicy", "Loader", "Workspace"]


class Workspace:
    entered = None


class Loader:
    named: NamedCode
    name: str
    around: Any

    def restore(self, packed_player: bytes | None, files: Mapping[Path, str]) -> Hosted:
        """A player that could not be pickled is loaded again."""
        around = SearchWith(**self.around.keywords) if self.around and not packed_player else None
        policy = Hosted.load(Entry(self.named, self.name, around, "cpu", os.getcwd(), [], packed_player), seed=0)
        if not packed_player and not files.items() <= policy.files.items():
            raise ValueError(f"the policy {self.name} could not be pickled, and its files have changed")
        return policy
