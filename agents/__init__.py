"""Whoever plays Gnak Gnak: policies, training and evaluation."""

from agents.commands.evaluate import evaluate
from agents.commands.train import train
from agents.evaluation.match import MatchResult, play_match
from agents.policies.afterstate import AfterstatePolicy
from agents.policies.base import Policy
from agents.policies.custom import PerSeat
from agents.policies.loading import load_policy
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
