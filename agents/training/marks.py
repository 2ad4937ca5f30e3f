"""The steps at which a run adds to its curve.

An iteration ends at other steps in every run. So its policy stands for each *mark* that it has passed, as the last
iteration's stands for the budget.
"""

from agents.training.settings import Settings

_LONG_RUN = 3_000_000  # steps. A shorter one has fewer points, or their matches would take much of its time
_POINTS_IF_SHORT, _POINTS_IF_LONG = 10, 20


def curve_spacing(settings: Settings) -> int | None:
    """None if the points follow the clock."""
    if settings.curve_steps or settings.steps is None:
        return settings.curve_steps
    return max(-(-settings.steps // (_POINTS_IF_SHORT if settings.steps < _LONG_RUN else _POINTS_IF_LONG)), 1)


def curve_marks(settings: Settings, before: int, now: int) -> list[int]:
    """Those that were passed between these steps. A budget in steps is one."""
    if (spacing := curve_spacing(settings)) is None:
        return []
    marks, budget = range((before // spacing + 1) * spacing, now + 1, spacing), settings.steps
    if budget is None:  # nothing bounds their number
        return [*marks[-1:]]
    earlier = [*range(marks.start, min(marks.stop, budget), spacing)]
    return [*earlier, budget] if before < budget <= now else earlier
