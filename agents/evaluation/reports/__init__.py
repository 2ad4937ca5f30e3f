"""Results as tables, pages, pictures and files."""
