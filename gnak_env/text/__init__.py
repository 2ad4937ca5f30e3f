"""The game in words, and the reading of replies, for agents that read text."""
