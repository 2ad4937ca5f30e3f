"""Whoever plays Gnak Gnak: policies, training and evaluation."""

from agents.cli.evaluate import evaluate
from agents.cli.train import train
from agents.evaluation.match import MatchResult, play_match
from agents.loading.names import load_policy
from agents.policies.afterstate import AfterstatePolicy
from agents.policies.base import Policy
from agents.policies.custom import PerSeat
from agents.policies.search import Search

__all__ = [
    "AfterstatePolicy",
    "MatchResult",
    "PerSeat",
    "Policy",
    "Search",
    "evaluate",
    "load_policy",
    "play_match",
    "train",
]
