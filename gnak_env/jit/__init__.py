"""The compiler layer: the decorators, their cache, intrinsics, vectors of lanes, and threads. It knows no rule."""
