"""`--algo td` for the network `gated`, on whole games."""
