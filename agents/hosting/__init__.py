"""Objects in processes of their own, so that each user's policy has its own modules and its own `sys.path`."""
