"""The architecture `gated`: a wide first layer over the active features, and compiled layers to play it."""
