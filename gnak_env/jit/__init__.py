"""The compiler layer: the decorators, their cache, intrinsics, vectors, and threads. It knows no rule.

Each speed-up is against the plain form of the same code, in a batch step unless other work is named. The figures are
from `python -m benchmarks.compiler_layer`, on an AMD EPYC.
"""
