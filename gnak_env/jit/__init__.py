"""The compiler layer: the decorators, their cache, intrinsics, vectors, and threads. It knows no rule.

What a piece *earns* is the time with its plain form over the time with it, for a batch step unless other work is named.
The figures are from `python -m benchmarks.compiler_layer`, on an AMD EPYC.
"""
