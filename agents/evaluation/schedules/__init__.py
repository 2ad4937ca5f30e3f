"""Which matches an evaluation plays, and what it concludes from them. There is a file for each kind."""
