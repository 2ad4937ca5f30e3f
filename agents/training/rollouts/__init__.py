"""TD for torch networks, on any device. learner.py shows the whole, and docs/networks.md describes it."""
