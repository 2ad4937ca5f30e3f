"""Speed and soundness measurements. They are run from a clone, and are not part of the package."""
