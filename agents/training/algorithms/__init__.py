"""What turns a roll-out into targets, and those into a loss. There is a file for each algorithm."""
