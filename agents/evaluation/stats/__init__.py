"""Intervals and tests of win rates."""
