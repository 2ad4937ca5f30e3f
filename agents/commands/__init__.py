"""The commands of `gnak`. Each module has `add_arguments(parser)` and `run(arguments)`."""
