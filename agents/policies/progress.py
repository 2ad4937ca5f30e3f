"""Copies of the release's greedy.py import these from here."""

from agents.analysis.progress import (
    ENTERED_BONUS,
    HOME_BONUS,
    first_pawn,
    leads,
    needs_entry,
    pawn_worth,
    seat_worth,
    team_lead,
)

__all__ = ["ENTERED_BONUS", "HOME_BONUS", "first_pawn", "leads", "needs_entry", "pawn_worth", "seat_worth", "team_lead"]
