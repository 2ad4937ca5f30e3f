"""Whoever plays Gnak Gnak: policies, training and evaluation."""

from agents.api import compare, evaluate, train
from agents.evaluation.exam.sitting import exam
from agents.evaluation.match import MatchResult, play_match
from agents.loading.names import Mixture, Partner, Search, jax_policy, load_policy
from agents.loading.networks import as_module, feature_layout, features
from agents.loading.rules_argument import parse_rules
from agents.migrations import OLD_NAMES
from agents.network.inputs import FeatureLayout
from agents.policies.afterstate import AfterstatePolicy
from agents.policies.base import Policy
from agents.policies.custom import PerSeat
from agents.policies.text import TextAgent
from gnak_env.migrations import resolve_old_names

__all__ = [
    "AfterstatePolicy",
    "FeatureLayout",
    "MatchResult",
    "Mixture",
    "Partner",
    "PerSeat",
    "Policy",
    "Search",
    "TextAgent",
    "as_module",
    "compare",
    "evaluate",
    "exam",
    "feature_layout",
    "features",
    "jax_policy",
    "load_policy",
    "parse_rules",
    "play_match",
    "train",
]

resolve_old_names(OLD_NAMES)
