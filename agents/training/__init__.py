"""Training: the algorithms, their settings and the run folder. It needs the extra `train`."""
