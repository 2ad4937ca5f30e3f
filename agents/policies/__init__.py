"""Policies: the players."""
