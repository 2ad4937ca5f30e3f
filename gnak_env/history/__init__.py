"""What a move does, and what each seat has seen happen."""
