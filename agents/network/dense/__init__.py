"""The architecture `dense`: a plain torch module, and its compiled twin, which plays without torch."""
