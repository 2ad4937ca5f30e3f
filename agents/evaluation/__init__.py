"""The policy benchmark: duplicate matches, their statistics, ratings and reports."""
