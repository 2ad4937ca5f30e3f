"""What long work shows in a terminal, and how it is interrupted."""
