"""Whoever plays Gnak Gnak: policies, training and evaluation."""

from agents.evaluation.match import MatchResult, play_match
from agents.policies.base import Policy
from agents.policies.loading import load_policy

__all__ = ["MatchResult", "Policy", "load_policy", "play_match"]
