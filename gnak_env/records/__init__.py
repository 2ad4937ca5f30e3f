"""Whole games on disk, and the examples that they give to learn from."""
