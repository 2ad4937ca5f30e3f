"""`gnak compare`: methods over their training seeds."""
