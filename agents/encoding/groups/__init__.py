"""The feature groups, by the names that settings and weights files give them."""

from agents.encoding.groups import board, gaps, gifts, hand, line, open_hands, plan, risk, runs, seen
from agents.encoding.lists import FeatureGroup

GROUPS: dict[str, FeatureGroup] = {
    "board": board.GROUP,
    "hand": hand.GROUP,
    "plan": plan.GROUP,
    "risk": risk.GROUP,
    "seen": seen.GROUP,
    "gifts": gifts.GROUP,
    "open": open_hands.GROUP,
    "line": line.GROUP,
    "gaps": gaps.GROUP,
    "runs": runs.GROUP,
}
