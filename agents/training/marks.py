"""The steps at which a run adds to its curve, and keeps a snapshot.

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
    marks, budget = _passed(spacing, before, now, settings), settings.steps
    if budget is None:  # nothing bounds their number
        return [*marks[-1:]]
    return [*marks, budget] if before < budget <= now and budget not in marks else [*marks]


def snapshot_mark(settings: Settings, before: int, now: int) -> int | None:
    """The last that was passed between these steps."""
    marks = _passed(settings.snapshots, before, now, settings) if settings.snapshots else None
    return marks[-1] if marks else None


def _passed(spacing: int, before: int, now: int, settings: Settings) -> range:
    last = now if settings.steps is None else min(now, settings.steps)
    return range((before // spacing + 1) * spacing, last + 1, spacing)
