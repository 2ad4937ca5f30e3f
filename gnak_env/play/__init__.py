"""Asking policies for moves: it hides the cards, holds the memories and checks the answers."""
