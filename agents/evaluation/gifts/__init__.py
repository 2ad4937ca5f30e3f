"""What a policy's gifts say, and what it is worth to be told them."""
