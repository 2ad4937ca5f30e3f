"""The `gnak` command line. It lies outside the two other packages, so that help needs neither to be imported."""
