"""`--algo ppo`."""
