"""What players reckon with, as compiled kernels: progress, odds, and what cards can do. No policy and no network."""
