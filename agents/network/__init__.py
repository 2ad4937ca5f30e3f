"""A network that scores what each turn leads to: its inputs, its layers, its policy and its file."""
