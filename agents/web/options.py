"""What `gnak play` and `gnak replay` share."""

import sys
from functools import cache

from agents.evaluation.mistakes import DEFAULT_JUDGE
from agents.loading.names import load_policy
from gnak_env import Rules
from gnak_env.extras import require_extra

DEFAULT_POLICY = DEFAULT_JUDGE  # so that hints and ratings agree with its verdicts
POLICY_FOR_ANY_RULES = "heuristic"


@cache
def default_policy(rules: Rules) -> str:
    """The strongest network, on the board that it was trained on."""
    champion = load_policy(DEFAULT_POLICY)
    try:
        champion.check_rules(rules)
    except ValueError as error:
        print(f"{error}, so {POLICY_FOR_ANY_RULES} stands in.", file=sys.stderr)
        return POLICY_FOR_ANY_RULES
    return DEFAULT_POLICY


def require_serving() -> None:
    require_extra("play", "starlette", "uvicorn")
