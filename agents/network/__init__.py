"""The networks that score afterstates: their features, architectures, layers and files."""
