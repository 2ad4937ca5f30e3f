"""From a name to a policy, and users' own code."""
