"""Networks as torch modules: a user's own, and the built-in ones. All that needs torch is here, but for `dense`."""
