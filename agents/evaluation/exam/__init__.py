"""The exam: frozen decisions whose moves have prices."""
