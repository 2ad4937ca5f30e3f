"""Whoever plays Gnak Gnak: policies, training and evaluation."""

from agents.api import compare, evaluate, train
from agents.evaluation.match import MatchResult, play_match
from agents.loading.names import Search, load_policy
from agents.migrations import OLD_NAMES
from agents.policies.afterstate import AfterstatePolicy
from agents.policies.base import Policy
from agents.policies.custom import PerSeat
from gnak_env.migrations import resolve_old_names

__all__ = [
    "AfterstatePolicy",
    "MatchResult",
    "PerSeat",
    "Policy",
    "Search",
    "compare",
    "evaluate",
    "load_policy",
    "play_match",
    "train",
]


resolve_old_names(OLD_NAMES)
